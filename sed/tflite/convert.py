"""Keras -> a TFLite flatbuffer. This is the only module that uses `tf.lite`."""

import tempfile
import warnings
from collections.abc import Iterator, Sequence

import keras
import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert import mlir_quantize

from sed.errors import InputError
from sed.tflite import graph
from sed.training.scorer import Scorer

# Of the operators in the name scope "network", these carry its arithmetic. All else stays float32.
INT8_OPERATORS = {"CONV_2D", "MAX_POOL_2D", "TANH", "LOGISTIC", "ADD"}
INT8_OPERATORS |= {"CONCATENATION", "RESHAPE", "STRIDED_SLICE", "TRANSPOSE"}  # and these move their values about


def convert(scorer: Scorer, calibration: Sequence[np.ndarray] | None = None, *, per_tensor: bool = False) -> bytes:
    """`Scorer.step` with an open time axis. With `calibration` recordings, the networks become int8."""

    def step(samples: tf.Tensor, **state: tf.Tensor) -> dict[str, tf.Tensor]:
        scores, new_state = scorer.step(samples, state)
        return {"scores": scores} | {f"next_{name}": tensor for name, tensor in new_state.items()}

    shapes = {"samples": (None, scorer.hop_samples)} | scorer.state_shapes
    archive = keras.export.ExportArchive()
    archive.track(scorer)
    specs = {name: tf.TensorSpec(shape, name=name) for name, shape in shapes.items()}
    function = tf.function(step, autograph=False)
    function.get_concrete_function(**specs)
    archive.add_endpoint("serving_default", function)
    with tempfile.TemporaryDirectory() as saved_model:
        try:
            archive.write_out(saved_model, verbose=False)
        except tf.errors.OpError as error:
            raise InputError(f"{saved_model}: could not write the converter's input; is the disk full?") from error
        converter = tf.lite.TFLiteConverter.from_saved_model(saved_model)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]  # never fall back on TensorFlow's own
        if calibration is None:
            return converter.convert()
        # Calibrating and quantising are taken apart, as `QuantizationDebugger` does inside: the nodes to leave in
        # float must be named as the calibrated graph names them, which is not quite as a float conversion does.
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: _calls(scorer, calibration)
        converter._experimental_calibrate_only = True
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"\s*Warning: tf.lite.Interpreter")  # the calibrator's own use of it
            calibrated = converter.convert()
    return _quantised(calibrated, per_tensor)


def _quantised(calibrated: bytes, per_tensor: bool) -> bytes:
    model = graph.unpack(calibrated)
    float_nodes, int8_tensors = [], set()
    for name, tensors in graph.operations(model):
        cuts_a_state = name == "STRIDED_SLICE" and tensors[0] in int8_tensors  # an output, so it has lost its name
        if cuts_a_state or (tensors[-1].name.startswith(b"network") and name in INT8_OPERATORS):
            int8_tensors.update(tensors)
        else:
            float_nodes.append(tensors[-1].name.decode())
    for tensor in set(model.subgraphs[0].tensors) - int8_tensors:
        tensor.quantization = None  # with a range, a tensor can be quantised in spite of the list
    return mlir_quantize(graph.pack(model), disable_per_channel=per_tensor, denylisted_nodes=float_nodes)


def _calls(scorer: Scorer, recordings: Sequence[np.ndarray]) -> Iterator[dict[str, np.ndarray]]:
    """Each recording in one call, from the state that a stream starts with."""
    silence = {name: np.zeros(shape, np.float32) for name, shape in scorer.state_shapes.items()}
    for samples in recordings:
        whole_hops = samples[: len(samples) - len(samples) % scorer.hop_samples]
        yield {"samples": whole_hops.reshape(-1, scorer.hop_samples)} | silence
