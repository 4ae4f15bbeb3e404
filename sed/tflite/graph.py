"""Reading and finishing a converted flatbuffer."""

import math
from collections.abc import Iterator
from typing import Any

import flatbuffers
import msgspec
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from sed import modelfile

_OPERATOR_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def unpack(content: bytes) -> schema.ModelT:
    return schema.ModelT.InitFromPackedBuf(content)


def pack(model: schema.ModelT) -> bytes:
    builder = _AligningBuilder(1 << 20)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def operations(model: schema.ModelT) -> Iterator[tuple[str, list[schema.TensorT]]]:
    """Each operation's name, and its inputs followed by its first output."""
    [graph] = model.subgraphs
    for operation in graph.operators:
        code = model.operatorCodes[operation.opcodeIndex]
        name = _OPERATOR_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
        yield (
            name,
            [graph.tensors[index] for index in (*operation.inputs, operation.outputs[0]) if index >= 0],
        )


def operators(model: schema.ModelT) -> list[str]:
    return sorted({name for name, _ in operations(model)})


def multiplies_per_frame(model: schema.ModelT) -> int:
    """Multiply-accumulates in a one-frame call, front end included."""
    total = 0
    for name, tensors in operations(model):
        outputs = math.prod(tensors[-1].shape.tolist())
        if name in ("FULLY_CONNECTED", "CONV_2D"):
            total += outputs * math.prod(tensors[1].shape[1:].tolist())
        elif name == "DEPTHWISE_CONV_2D":
            total += outputs * math.prod(tensors[1].shape[1:3].tolist())
        elif name in ("MUL", "SQUARE"):
            total += outputs
    return total


def arena_bound_bytes(model: schema.ModelT) -> int:
    """More than TFLite Micro can need: as if no two tensors shared memory, with room for its bookkeeping."""
    return 4096 + sum(
        4 * math.prod(tensors[-1].shape.tolist()) + 1024 + 16 * int(tensors[-1].shape[-1])
        for _, tensors in operations(model)
    )


def positions(model: schema.ModelT) -> tuple[dict[str, int], dict[str, int]]:
    """Input and output numbers by name. The converter scrambles them, and TFLite Micro knows no names."""
    [graph], [signature] = model.subgraphs, model.signatureDefs

    def numbers(named: list[Any], order: np.ndarray) -> dict[str, int]:
        return {tensor.name.decode(): order.tolist().index(tensor.tensorIndex) for tensor in named}

    return numbers(signature.inputs, graph.inputs), numbers(signature.outputs, graph.outputs)


def finish(content: bytes, info: modelfile.ModelInfo) -> bytes:
    """Make a converted file ready for TFLite Micro, and give it its metadata."""
    model = unpack(content)
    # The converter stores 1 for every size that depends on the time axis, and TFLite Micro believes it.
    # LiteRT works out the true sizes at one frame.
    interpreter = Interpreter(
        model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    interpreter.allocate_tensors()
    shapes = {details["index"]: details["shape"] for details in interpreter.get_tensor_details()}
    for index, tensor in enumerate(model.subgraphs[0].tensors):
        tensor.shape = shapes.get(index, tensor.shape)
        tensor.name = tensor.name.split(b";")[0][-48:]  # fused names run to kilobytes of flash
    return with_metadata(model, msgspec.json.encode(info))


def with_metadata(model: schema.ModelT, text: bytes) -> bytes:
    """Pack a model with `text` as sedlite's metadata, and a checksum over all of it."""
    entries = {modelfile.METADATA_NAME: text, modelfile.CHECKSUM_NAME: bytes(4)}
    model.metadata = [entry for entry in model.metadata or [] if entry.name not in entries]
    for name, data in entries.items():
        model.metadata.append(schema.MetadataT(name=name, buffer=len(model.buffers)))
        model.buffers.append(schema.BufferT(data=np.frombuffer(data, np.uint8)))
    packed = pack(model)
    place = modelfile.metadata_spans(packed)[modelfile.CHECKSUM_NAME]
    return packed[: place.start] + modelfile.checksum(packed, place) + packed[place.stop :]


class _AligningBuilder(flatbuffers.Builder):
    """Puts weights on 16-byte boundaries, which vector instructions on boards expect."""

    def CreateNumpyVector(self, x: np.ndarray) -> int:
        if x.dtype == np.uint8:
            self.Prep(16, x.size)
        return super().CreateNumpyVector(x)
