import json
import shutil
from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from conftest import assert_refused
from filelock import FileLock

from sed import InputError, recipes
from sed.cli.demo import SETTINGS
from sed.corpora.mixing import mixtures
from sed.evaluation import evaluate
from sed.papers.wang2017 import method, network
from sed.papers.wang2017.recipe import BASELINE, WANG2017
from sed.training import datasets, kernels, runs, sliding
from sed.training.checkpoint import Checkpoint
from sed.training.history import History
from sed.training.scorer import DIRECT
from sed.training.settings import Schedule
from sed.training.windows import WindowTrainer

TINY = {"mixing.train": 8, "mixing.validation": 4, "mixing.duration_s": 6, "schedule.epochs": 3}


def mean_error_rate(model, corpus):
    table = evaluate(model, corpus, brief=True).table
    return table[table.decoding == "one event"].error_rate.item()


def test_the_toy_corpus_is_learnt_but_not_by_an_untrained_network(run, corpus):
    assert mean_error_rate(run, corpus) < 0.35
    untrained = runs.Run(run.folder)
    untrained.networks = {label: network.build(run.recipe.context(label)) for label in corpus.labels}
    untrained.decoding = method.tune(run.recipe, untrained.networks, corpus)
    assert mean_error_rate(untrained, corpus) > 0.7


def test_the_networks_are_the_papers():
    assert network.build(5, BASELINE).count_params() == 12_651
    model = network.build(25)
    dense = [layer for layer in model.layers if isinstance(layer, keras.layers.Dense)]
    assert [(layer.units, layer.activation.__name__) for layer in dense] == [
        (50, "relu"),
        (50, "relu"),
        (2, "softmax"),
    ]
    assert (np.mean(dense[0].kernel), np.std(dense[0].kernel)) == pytest.approx((0, 0.05), abs=1e-3)


@pytest.mark.parametrize(("recipe", "context"), [(WANG2017, 1), (WANG2017, 9), (BASELINE, 5)])
def test_the_trainer_makes_the_updates_of_plain_keras(recipe, context):
    rng = np.random.default_rng(0)
    values, targets = rng.normal(size=(600, 40)).astype("float32"), rng.integers(2, size=600, dtype="int32")
    rows = rng.integers(10, 590, (4, 64), dtype="int32")
    plain, fast = (network.build(context, replace(recipe, dropout=0), mean=0.3, variance=2.0) for _ in "12")
    plain.compile("adam", "binary_crossentropy" if recipe is BASELINE else "sparse_categorical_crossentropy")
    for batch in rows[:3]:
        plain.train_on_batch(values[batch[:, None] + np.arange(context) - context // 2], targets[batch])
    trainer = WindowTrainer(fast, tf.constant(values), targets, Schedule(), seed=0)
    trainer.fit(tf.data.Dataset.from_tensors((rows, 3)), verbose=0, shuffle=False)
    for ours, theirs in zip(fast.get_weights(), plain.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5)


def test_sliding_equals_window_by_window():
    model, values = network.build(7), np.random.default_rng(0).normal(size=(50, 40)).astype("float32")
    windows = np.stack([values[t : t + 7] for t in range(44)])
    np.testing.assert_allclose(
        sliding.scores(model, tf.constant(values), -10.0, DIRECT), model(windows)[:, 1:], atol=1e-6
    )


def test_dropout_drops_independently_at_its_rate():
    first, second = (kernels.dropout(tf.ones((400, 500)), 0.2, tf.constant([0, n])).numpy() for n in (0, 1))
    assert set(np.unique(first)) == {0, 1.25} and first.mean() == pytest.approx(1, abs=0.005)
    for other in (second, np.roll(first, 1, axis=0), np.roll(first, 1, axis=1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01


def test_an_epoch_takes_each_frame_once_in_a_new_order():
    rows = tf.range(60_100)
    dataset, calls = datasets.row_batches(lambda epoch: datasets.shuffled(rows, 0, epoch), Schedule(epochs=2), 0)
    used = [batches[:steps].ravel() for batches, steps in dataset.as_numpy_iterator()]
    first, second = np.concatenate(used[:calls]), np.concatenate(used[calls:])
    assert len(set(first)) == len(first) == len(set(second)) == 60_100 // 256 * 256
    assert (first != second).mean() > 0.99


def test_the_baselines_schedule_ignores_101_epochs_and_keeps_the_last():
    history = History()
    while not history.is_complete(BASELINE.schedule):
        history.add(0, 0, 0, 0.1 if len(history.epochs) in (3, 104) else 0.2)
    assert history.kept(BASELINE.schedule).epoch == 115


def test_the_run_is_a_keras_model_with_the_scores_of_its_evaluation(run, corpus):
    scenes = mixtures(corpus, "test", "gunshot", run.recipe.mixing)[:2]
    whole = run.model.predict(np.stack([scene.render(16_000) for scene in scenes]), verbose=0)
    np.testing.assert_allclose(whole, run.score_scenes(scenes), atol=1e-4)
    assert (run.folder / "learning_curves.png").stat().st_size > 10_000


def test_a_resumed_run_ends_with_the_weights_of_an_uninterrupted_one(corpus, tmp_path, monkeypatch):
    recipe = recipes.override(WANG2017, TINY | {"schedule.keep": "last"})
    method.train(recipe, "gunshot", corpus, tmp_path / "whole")
    save = Checkpoint.save

    def save_and_stop(self, history):
        save(self, history)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", save_and_stop)
        method.train(recipe, "gunshot", corpus, tmp_path / "parts")
    method.train(recipe, "gunshot", corpus, tmp_path / "parts")
    whole, parts = (keras.saving.load_model(tmp_path / name / "network.keras") for name in ("whole", "parts"))
    np.testing.assert_equal(parts.get_weights(), whole.get_weights())
    assert History.read(tmp_path / "parts") == History.read(tmp_path / "whole")


@pytest.fixture
def train_again(sedlite, run, corpus):
    from sed.cli.demo import SETTINGS

    same = [word for name, value in SETTINGS.items() for word in ("--set", f"{name}={value}")]
    return lambda *more, recipe="wang2017", root=corpus.root: sedlite(
        "train", recipe, root, "--out", run.folder, *same, *more
    )


def test_an_existing_run_takes_only_its_own_command(train_again, corpus, tmp_path):
    assert train_again().status == 0
    assert_refused(train_again("--seed", 1), "seed = 0, not 1")
    assert_refused(train_again(recipe="dcase2017-baseline"), "recipe = wang2017")
    changed = shutil.copytree(corpus.root, tmp_path / "changed")
    (changed / "train/events/gunshot/train00.wav").unlink()
    assert_refused(train_again(root=changed), "another corpus")


def test_a_second_process_is_refused(train_again, run):
    with FileLock(run.folder / ".lock"):
        assert_refused(train_again(), "another process")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("droput=0.1", "no setting 'droput'"),
        ("dropout=2", "dropout"),
        ("contexts.gunshot=4", "odd"),
        ("seed.x=1", "no setting"),
    ],
)
def test_bad_settings_are_named(train_again, change, words):
    assert_refused(train_again("--set", change), words)


def test_a_folder_of_other_files_is_not_made_a_run(sedlite, corpus):
    assert_refused(sedlite("train", "wang2017", corpus.root, "--out", corpus.root), "not a run")


def test_a_diverged_run_stops(corpus, tmp_path):
    with pytest.raises(InputError, match="diverged"):
        runs.train("wang2017", corpus.root, tmp_path, TINY | {"schedule.learning_rate": 1e30})
    with pytest.raises(InputError, match="has not finished"):
        runs.Run(tmp_path)


def test_a_newer_run_format_is_named(run, tmp_path):
    copy = shutil.copytree(run.folder, tmp_path / "run")
    (copy / "run.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="newer run format"):
        runs.Run(copy)


def test_a_run_that_lacks_a_later_setting_is_still_the_same_run(run, corpus, tmp_path):
    path = shutil.copytree(run.folder, tmp_path / "run") / runs.MANIFEST_FILE
    manifest = json.loads(path.read_text())
    del manifest["settings"]["schedule"]["anneal"], manifest["distractors_fingerprint"]
    path.write_text(json.dumps(manifest))
    assert runs.train("wang2017", corpus.root, path.parent, SETTINGS).recipe == run.recipe
