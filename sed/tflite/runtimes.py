"""A model file run one frame at a time, as firmware runs it: in LiteRT's reference kernels, and in TFLite Micro."""

import re
from importlib.util import find_spec

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from sed import native_output
from sed.modelfile import read_info
from sed.tflite import graph


def reference_scores(content: bytes, hops: np.ndarray) -> np.ndarray:
    """(frames, hop) samples -> delayed scores, from a state of zeros. Other kernels may round int8 differently."""
    state = {tensor.input: np.zeros(tensor.shape, np.float32) for tensor in read_info(content, "the model").states}
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    return interpreter.get_signature_runner()(samples=hops, **state)["scores"]


def has_micro() -> bool:
    return find_spec("tflite_micro") is not None


def micro_scores(content: bytes, hops: np.ndarray) -> tuple[np.ndarray, int]:
    """The same from the real TFLite Micro interpreter, and the bytes of arena that it used."""
    from tflite_micro.python.tflite_micro import runtime

    model, states = graph.unpack(content), read_info(content, "the model").states
    inputs, outputs = graph.positions(model)
    interpreter = runtime.Interpreter.from_bytes(content, arena_size=graph.arena_bound_bytes(model))
    carried = [np.zeros(tensor.shape, np.float32) for tensor in states]
    scores = []
    for hop in hops:
        interpreter.set_input(hop[None], inputs["samples"])
        for tensor, value in zip(states, carried, strict=True):
            interpreter.set_input(value, inputs[tensor.input])
        interpreter.invoke()
        scores.append(interpreter.get_output(outputs["scores"])[0])
        carried = [interpreter.get_output(outputs[tensor.output]) for tensor in states]
    with native_output.captured() as report:
        interpreter.print_allocations()
    [arena_bytes] = re.findall(r"Arena allocation total (\d+) bytes", report.getvalue())
    return np.array(scores), int(arena_bytes)
