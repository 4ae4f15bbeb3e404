"""Training the compact network."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from sed.compact import material, network, tuning
from sed.compact.layers import Blind
from sed.compact.mixer import Mixer
from sed.compact.recipe import Recipe
from sed.compact.scorer import CausalScorer
from sed.corpora.corpus import Corpus
from sed.decoding import PeakDecoding
from sed.training import trainer
from sed.training.features import front_end

VALIDATION_BATCHES = 16
STARTING_WEIGHT = 3  # such frames are few, and they decide the score
WORST_WEIGHT, NEAR_FRAMES = 0.15, 41


def loss(targets: Any, probabilities: Any) -> Any:
    """Cross-entropy on every frame, and again on each example's surest false start: one is all that an alarm takes."""
    sounding, starting = ops.split(ops.binary_crossentropy(targets, probabilities), 2, axis=-1)
    near_event = ops.max_pool(ops.split(targets, 2, axis=-1)[0], (NEAR_FRAMES, 1), 1, "same")
    worst = ops.max(starting * (1 - near_event), axis=1, keepdims=True)
    return ops.mean(sounding + STARTING_WEIGHT * starting + WORST_WEIGHT * worst, axis=-1)


class Listener(keras.Model):
    """What is fitted: the front end, a microphone's colour, and the network."""

    def __init__(self, model: keras.Model, recipe: Recipe) -> None:
        super().__init__()
        self.front_end, self.network = front_end(recipe.front_end), model
        self.built = True
        # Muon takes the hidden layers' matrices, and leaves the rest to Adam.
        rate = trainer.learning_rate(recipe.schedule, recipe.schedule.epochs * recipe.epoch_batches)
        decays = {"weight_decay": recipe.weight_decay, "adam_weight_decay": None}
        self.compile(keras.optimizers.Muon(rate, exclude_layers=["output"], **decays), loss, jit_compile=True)
        self.optimizer.build(model.trainable_variables)

    def call(self, inputs: tuple[Any, Any], training: bool = False) -> Any:
        for index, layer in enumerate(self.network.layers):
            if isinstance(layer, Blind):  # seeded by the update's number, it needs no state of its own to resume
                layer.seeds.state.assign(ops.stack([ops.cast(self.optimizer.iterations, "int64"), index]))
        samples, colours = inputs
        log_mel, floor = self.front_end(samples), self.front_end.log_floor
        coloured = ops.where(log_mel > floor + 1e-4, ops.maximum(log_mel + colours, floor), floor)
        return self.network(coloured, training=training)


def batches(mixer: Mixer, first: int, stop: int) -> tf.data.Dataset:
    """`((samples, colours), targets)`, mixed while the network trains on the batch before."""
    shapes = [part.shape for part in mixer.batch(first)]

    def mixed(number: tf.Tensor) -> tuple[tuple[tf.Tensor, tf.Tensor], tf.Tensor]:
        parts = tf.numpy_function(mixer.batch, [number], [tf.float32] * 3, stateful=False)
        samples, colours, targets = map(tf.ensure_shape, parts, shapes)
        return (samples, colours), targets

    return tf.data.Dataset.range(first, stop).map(mixed).prefetch(4)


def train(recipe: Recipe, member: str, corpus: Corpus, folder: Path) -> None:
    corpus = material.prepared(corpus)
    material.announce(corpus)
    training, validation = (Mixer(corpus.splits[split], corpus.labels, recipe) for split in ("train", "validation"))
    listener = Listener(network.build(len(corpus.labels), recipe), recipe)
    held = [validation.batch(number) for number in range(VALIDATION_BATCHES)]

    def validate() -> tuple[float, float]:
        """The loss, and the wrong frames as a share of the frames that hold an event."""
        scores = np.concatenate([listener.predict_on_batch(batch[:2]) for batch in held])
        targets = np.concatenate([batch.targets for batch in held])
        return float(ops.mean(loss(targets, scores))), float(np.sum((scores > 0.5) != targets) / max(targets.sum(), 1))

    def from_epoch(epoch: int) -> tuple[tf.data.Dataset, int]:
        per_epoch = recipe.epoch_batches
        return batches(training, epoch * per_epoch, recipe.schedule.epochs * per_epoch), per_epoch

    trainer.fit(listener, trainer.Course(member, from_epoch, "frame error", validate), recipe.schedule, folder)


def scorer(recipe: Recipe, networks: dict[str, keras.Model]) -> CausalScorer:
    [model] = networks.values()
    return CausalScorer(recipe.front_end, model, recipe.delay_frames)


def tune(recipe: Recipe, networks: dict[str, keras.Model], corpus: Corpus) -> PeakDecoding:
    return tuning.tune(recipe, scorer(recipe, networks), material.prepared(corpus))
