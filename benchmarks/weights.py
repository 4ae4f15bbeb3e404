"""The shipped models as stock Keras networks and as arrays, so that the peers run the very same weights."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import msgspec
import numpy as np
from ai_edge_litert.schema_py_generated import TensorType

from sed import Detector, modelfile, recipes
from sed.papers.espi2015 import network as espi2015
from sed.papers.wang2017 import network as wang2017
from sed.tflite import graph
from sed.training.features import front_end

DTYPES = {TensorType.FLOAT32: "f4", TensorType.INT8: "i1", TensorType.INT32: "i4"}


def write(folder: Path) -> None:
    folder.mkdir()
    for name in ("wang2017", "espi2015"):
        info, constants = Detector(name).info, _constants(name)
        recipe: Any = recipes.from_settings(type(recipes.named(info.recipe)), info.settings)
        layer, arrays = front_end(recipe.front_end), []
        for index, member in enumerate(recipe.members(info.labels)):
            mean, scale = (_next_normalisation(constants, layer.spectrum.bands) for _ in range(2))
            moments = {"mean": mean, "variance": scale**-2}
            if name == "wang2017":
                network = wang2017.build(recipe.context(member), recipe, **moments)
            else:
                network = espi2015.build(len(info.labels), layer.spectrum.bands, recipe, **moments)
            _fill(network, constants)
            network.save(folder / f"{name}_{index}.keras")
            arrays.append((mean, scale, network.get_weights()))
        facts = {"floor": layer.floor, "decoding": msgspec.to_builtins(info.decoding), "networks": arrays}
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(facts))


def _constants(name: str) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each operation's constant inputs, in float32. The converter shuffles the networks, so start from the scores."""
    model = graph.unpack(modelfile.locate(name).read_bytes())

    def values(tensor: Any) -> np.ndarray:
        stored = model.buffers[tensor.buffer].data.view(DTYPES[tensor.type]).reshape(tensor.shape)
        scale = getattr(tensor.quantization, "scale", None)
        return (stored.T * (1 if scale is None else scale)).T.astype("f4")

    unvisited = {tensors[-1]: (operation, tensors[:-1]) for operation, tensors in graph.operations(model)}

    def leading_to(output: Any) -> Iterator[tuple[str, list[np.ndarray]]]:
        if output in unvisited:
            operation, inputs = unvisited.pop(output)
            for tensor in inputs:
                yield from leading_to(tensor)
            yield operation, [values(tensor) for tensor in inputs if model.buffers[tensor.buffer].data is not None]

    [whole] = model.subgraphs
    return leading_to(whole.tensors[whole.outputs[graph.positions(model)[1]["scores"]]])


def _next_normalisation(constants: Iterator[tuple[str, list[np.ndarray]]], bands: int) -> np.ndarray:
    return next(found[0].ravel() for _, found in constants if found and found[0].shape == (1, 1, bands))


def _fill(network: keras.Model, constants: Iterator[tuple[str, list[np.ndarray]]]) -> None:
    for layer in network.layers:
        if hasattr(layer, "kernel"):
            kernel, bias = next(found for operation, found in constants if operation in ("CONV_2D", "FULLY_CONNECTED"))
            layer.set_weights([np.moveaxis(kernel, 0, -1).reshape(layer.kernel.shape), bias])
