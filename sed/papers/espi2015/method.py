"""Training one resolution's network: RBM pretraining for the DNN, then backpropagation."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from sed.corpora.corpus import Corpus
from sed.corpora.scenes import CONDITIONS
from sed.decoding import HmmDecoding
from sed.papers.espi2015 import network, protocol, rbm, tuning
from sed.papers.espi2015.recipe import Recipe
from sed.training import datasets, features, windows
from sed.training.inference import Predictor
from sed.training.scorer import WindowScorer

EPOCH_SCENES = 1  # of the staged validation scenes, judges each epoch: all would take as long as the epoch did


def load_features(
    recipe: Recipe, member: str, corpus: Corpus, split: str, *, first: int | None = None
) -> features.Features:
    scenes = protocol.scenes(recipe, corpus, split)[:first]
    return features.load(scenes, recipe.members(corpus.labels)[member], context_frames=recipe.patch_frames)


def epoch_order(training: features.Features, recipe: Recipe, run_frames: int) -> datasets.Order:
    """Cut each clip into runs at a fresh offset, and take them from all its copies or from one drawn afresh."""
    first_rows = np.array([rows.start for rows in training.rows], np.int32).reshape(-1, CONDITIONS)
    if recipe.all_conditions:
        first_rows = first_rows.reshape(-1, 1)
    n_clips, n_choices = first_rows.shape
    lengths = np.array([rows.stop - rows.start for rows in training.rows[::n_choices]])
    n_runs, spare = np.divmod(lengths, run_frames)
    clip_of_run = np.repeat(np.arange(n_clips), n_runs)
    within = tf.constant(np.concatenate([np.arange(count) * run_frames for count in n_runs]), tf.int32)

    def order(epoch: tf.Tensor) -> tf.Tensor:
        seed = tf.stack([tf.constant(recipe.seed + 2**31, tf.int64), epoch])
        condition, offset = tf.unstack(tf.random.stateless_uniform((2, n_clips), seed, 0, 2**30, tf.int32))
        starts = tf.gather(first_rows, condition % n_choices, batch_dims=1) + offset % (spare.astype(np.int32) + 1)
        return datasets.shuffled(tf.gather(starts, clip_of_run) + within, recipe.seed, epoch)

    return order


def train(recipe: Recipe, member: str, corpus: Corpus, folder: Path) -> None:
    training = load_features(recipe, member, corpus, "train")
    first = None if corpus.splits["validation"].recordings else EPOCH_SCENES
    validation = load_features(recipe, member, corpus, "validation", first=first)
    truth = validation.targets(corpus.labels)[validation.frame_rows]

    def frame_error(scores: list[np.ndarray]) -> float:
        events = np.concatenate(scores)
        return float(np.mean(np.column_stack([1 - events.sum(axis=1), events]).argmax(axis=1) != truth))

    mean, variance = training.moments()
    model = network.build(len(corpus.labels), training.spectrum.bands, recipe, mean=mean, variance=variance)
    if recipe.pretraining.epochs:
        patches, steps = datasets.patches(
            training, epoch_order(training, recipe, 1), recipe.patch_frames, recipe.pretraining.batch_size
        )
        steps = min(steps, recipe.pretraining.max_batches or steps)
        rbm.pretrain(model, patches, steps, recipe.pretraining, seed=recipe.seed, folder=folder)
    order = epoch_order(training, recipe, recipe.schedule.run_frames)
    task = windows.Task(member, corpus.labels, training, order, validation, "frame error", frame_error)
    windows.fit(model, task, recipe.schedule, seed=recipe.seed, folder=folder)
    for pretrained in folder.glob("rbm*.npz"):
        pretrained.unlink()


def tune_member(recipe: Recipe, member: str, model: keras.Model, corpus: Corpus) -> tuning.Tuned:
    training, validation = (load_features(recipe, member, corpus, split) for split in ("train", "validation"))
    counts = np.bincount(training.targets(corpus.labels)[training.frame_rows], minlength=len(corpus.labels) + 1)
    scores = Predictor(model)(validation)
    return tuning.tune_hmm(recipe, member, np.log(counts / counts.sum()), validation.scenes, scores, corpus.labels)


def scorer(recipe: Recipe, networks: dict[str, keras.Model]) -> WindowScorer:
    return WindowScorer([(spectrum, networks[name]) for name, spectrum in recipe.members(tuple(networks)).items()])


def tune(recipe: Recipe, networks: dict[str, keras.Model], corpus: Corpus) -> HmmDecoding:
    tuned = [tune_member(recipe, member, model, corpus) for member, model in networks.items()]
    return HmmDecoding(tuning.assign_classes(tuned), recipe.lag_frames)
