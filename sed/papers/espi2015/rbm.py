"""Layer-wise pretraining (section 2.1): each hidden layer is first a restricted Boltzmann machine."""

import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from sed import files
from sed.errors import InputError
from sed.papers.espi2015.recipe import Pretraining

log = logging.getLogger(__name__)


class RBM(keras.Model):
    """Binary hidden units over binary visible ones or, if `gaussian`, over real ones of unit variance.

    `below` turns a batch into this machine's visible units: the layers that are already trained.
    """

    def __init__(
        self,
        n_visible: int,
        n_hidden: int,
        settings: Pretraining,
        *,
        gaussian: bool,
        seed: int = 0,
        below: Callable[[Any], Any] = ops.convert_to_tensor,
    ) -> None:
        super().__init__()
        self.kernel = self.add_weight((n_visible, n_hidden), keras.initializers.RandomNormal(0, 0.01, seed=seed))
        self.hidden_bias = self.add_weight((n_hidden,), "zeros")
        self.visible_bias = self.add_weight((n_visible,), "zeros")
        self._velocities = [
            self.add_weight(weight.shape, "zeros", trainable=False) for weight in self.trainable_weights
        ]
        self._momentum = self.add_weight((), keras.initializers.Constant(0.5), trainable=False)
        self._gaussian, self._settings, self._below = gaussian, settings, below
        self._noise = keras.random.SeedGenerator(seed)
        self._error = keras.metrics.Mean("error")
        self.built = True
        self.compile(jit_compile=True)

    def start_from(self, layer: keras.layers.Dense) -> None:
        """Ours. From the usual tiny weights, a short pretraining leaves a stack that is worse than none."""
        self.kernel.assign(layer.kernel)
        self.hidden_bias.assign(layer.bias)
        self.visible_bias.assign(-ops.sum(layer.kernel, axis=1) / 2)  # hidden units are on half the time

    def call(self, visible: Any) -> Any:
        """P(h = 1 | v)"""
        return ops.sigmoid(ops.matmul(visible, self.kernel) + self.hidden_bias)

    def train_step(self, batch: Any) -> dict[str, Any]:
        """Contrastive divergence with one Gibbs step: the data's statistics minus its reconstruction's."""
        visible = self._below(batch)
        hidden = self(visible)
        states = ops.cast(keras.random.uniform(ops.shape(hidden), seed=self._noise) < hidden, "float32")
        mean = ops.matmul(states, ops.transpose(self.kernel)) + self.visible_bias
        reconstruction = mean if self._gaussian else ops.sigmoid(mean)
        again = self(reconstruction)

        products = ops.matmul(ops.transpose(visible), hidden) - ops.matmul(ops.transpose(reconstruction), again)
        gradients = (
            products / ops.cast(ops.shape(visible)[0], "float32") - self._settings.weight_cost * self.kernel,
            ops.mean(hidden - again, axis=0),
            ops.mean(visible - reconstruction, axis=0),
        )
        rate = self._settings.gaussian_rate if self._gaussian else self._settings.bernoulli_rate
        for weight, velocity, gradient in zip(self.trainable_weights, self._velocities, gradients, strict=True):
            velocity.assign(self._momentum * velocity + rate * gradient)
            weight.assign_add(velocity)
        self._error.update_state(ops.mean(ops.square(visible - reconstruction)))
        return {"error": self._error.result()}

    def train(self, batches: tf.data.Dataset, steps_per_epoch: int) -> float:
        """Fit with Hinton's momentum, 0.5 for five epochs (or half of them) and then 0.9. Returns the last error."""
        switch = min(5, self._settings.epochs // 2)
        schedule = keras.callbacks.LambdaCallback(
            on_epoch_begin=lambda epoch, _: self._momentum.assign(0.5 if epoch < max(switch, 1) else 0.9)
        )
        options = {"epochs": self._settings.epochs, "steps_per_epoch": steps_per_epoch, "shuffle": False, "verbose": 0}
        return self.fit(batches, callbacks=[schedule], **options).history["error"][-1]


def pretrain(
    network: keras.Model,
    patches: tf.data.Dataset,
    steps_per_epoch: int,
    settings: Pretraining,
    *,
    seed: int,
    folder: Path,
) -> None:
    """Give each hidden layer the weights of an RBM trained on the layer below. Finished layers are kept in `folder`."""
    *hidden_layers, _ = [layer for layer in network.layers if isinstance(layer, keras.layers.Dense)]
    for depth, layer in enumerate(hidden_layers):
        path = folder / f"rbm{depth + 1}.npz"
        if not path.exists():
            stack = keras.Model(network.inputs[0], layer.input)  # called outside training, so without dropout
            n_visible, n_hidden = layer.kernel.shape
            rbm = RBM(n_visible, n_hidden, settings, gaussian=depth == 0, seed=seed + depth, below=stack.__call__)
            rbm.start_from(layer)
            error = rbm.train(patches, steps_per_epoch)
            if not math.isfinite(error):
                raise InputError("pretraining diverged (the error is NaN); lower pretraining.gaussian_rate")
            log.info("RBM %d of %d: reconstruction error %.4f", depth + 1, len(hidden_layers), error)
            with files.replacing(path) as draft:
                np.savez(draft, rbm.kernel.numpy(), rbm.hidden_bias.numpy())
        with np.load(path, allow_pickle=False) as saved:
            layer.set_weights(list(saved.values()))
