from dataclasses import replace
from itertools import pairwise, product

import keras
import numpy as np
import pytest
import tensorflow as tf
from conftest import RATE
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from sed import Detector, Event
from sed.corpora import scenes
from sed.corpora.mixing import rms
from sed.decoding.hmm import Hmm, HmmDecoding, Viterbi, merge
from sed.evaluation import evaluate
from sed.metrics import clear
from sed.papers.espi2015 import method, network, tuning
from sed.papers.espi2015.rbm import RBM
from sed.papers.espi2015.recipe import CNN, DNN, MULTIRES, Pretraining
from sed.tflite.export import export
from sed.training import kernels, runs, sliding
from sed.training.scorer import DIRECT

seeds = st.integers(0, 2**32 - 1)


def test_the_sizes_are_the_papers():
    assert [spectrum.bands for spectrum in MULTIRES.members(()).values()] == [129, 257, 257, 513, 513, 513]
    assert network.build(12, 129, DNN).count_params() == pytest.approx(4.0e6, rel=0.02)


@given(seeds, st.floats(0, 4))
def test_viterbi_equals_brute_force(seed, penalty):
    emissions = np.random.default_rng(seed).normal(size=(6, 3)) * 2

    def log_probability(path):
        return emissions[range(6), path].sum() - penalty * sum(a != b for a, b in pairwise(path))

    path = Viterbi([penalty], lag_frames=10).push(emissions[:, None], last=True)[:, 0]
    assert log_probability(path) == pytest.approx(max(map(log_probability, product(range(3), repeat=6))))


@given(seeds, st.integers(1, 20))
def test_hmm_decoding_ignores_block_edges_and_keeps_its_lag(seed, lag_frames):
    rng = np.random.default_rng(seed)
    scores = np.repeat(rng.dirichlet([0.5] * 3, (30, 2))[..., 1:].reshape(30, 4), rng.integers(1, 9, 30), axis=0)
    hmms = (Hmm("a", (-0.5, -1, -2), 0.5, 3, (0,)), Hmm("b", (-0.5, -1, -2), 0.0, 1, (1,)))
    decoding = HmmDecoding(hmms, lag_frames)
    decoder, spans = decoding.stream(), []
    for frame in range(len(scores)):
        new = decoder.push(scores[frame : frame + 1], last=frame == len(scores) - 1)
        assert all(frame - span.start <= decoding.delay_frames for span in new if span.stop is None)
        spans += new
    assert set(spans) == set(decoding.stream().push(scores, last=True))


def test_the_merge_rule_and_the_choice_of_resolution():
    hmm = Hmm("", (0, 0, 0), 0, 0, (0, 1))
    hmms = tuning.assign_classes([tuning.Tuned(hmm, 0, [0.9, 0.2]), tuning.Tuned(hmm, 0, [0.5, 0.6])])
    paths = np.array([[0, 0], [1, 0], [1, 1], [1, 2], [2, 1], [0, 2]])
    assert merge(paths, hmms).astype(int).tolist() == [[0, 0], [1, 0], [1, 0], [1, 1], [0, 0], [0, 1]]


@pytest.mark.parametrize("gaussian", [False, True])
def test_an_rbms_exact_likelihood_rises(gaussian):
    rng = np.random.default_rng(0)
    data = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]])[rng.integers(2, size=512)]
    data = (
        3 * data - 1.5 + rng.normal(size=data.shape) if gaussian else data ^ (rng.random(data.shape) < 0.05)
    ).astype("f")
    rbm = RBM(6, 3, Pretraining(epochs=30, gaussian_rate=0.01, bernoulli_rate=0.1), gaussian=gaussian)

    def log_likelihood():
        weights, hidden_bias, visible_bias = (weight.numpy() for weight in rbm.trainable_weights)
        hidden = np.array(list(product([0, 1], repeat=3)))
        drive = hidden @ weights.T + visible_bias  # (hidden states, visible units)
        joint = data @ drive.T + hidden @ hidden_bias - (0.5 * (data**2).sum(axis=1, keepdims=True) if gaussian else 0)
        summed_out = 0.5 * drive**2 + 0.5 * np.log(2 * np.pi) if gaussian else np.logaddexp(0, drive)
        return logsumexp(joint, axis=1).mean() - logsumexp(summed_out.sum(axis=1) + hidden @ hidden_bias)

    before = log_likelihood()
    rbm.train(tf.data.Dataset.from_tensor_slices(data).batch(32).repeat(), 16)
    assert log_likelihood() > before + 1.5


def test_the_metrics_on_a_worked_example():
    reference = {"x": [Event(0, 4, "a"), Event(6, 8, "b"), Event(8, 9, "speech")]}
    estimate = {"x": [Event(0, 1, "a"), Event(2, 4, "a"), Event(6, 7, "a"), Event(3, 4, "b")]}
    scores = clear.scores(reference, estimate, {"x": 10}, ["a", "b"])
    np.testing.assert_allclose(scores.confusion, [[400, 0, 0], [100, 250, 50], [100, 100, 0]])
    assert (scores.frame_score, scores.event_frame_score, scores.background_share) == pytest.approx(
        (0.65, 2.5 / 6, 0.4)
    )
    assert scores.class_frame_scores == pytest.approx([2.5 / 4, 0])
    assert scores.aed_acc == 0.5  # two of four detections agree, with one of two references
    assert scores.event_f == pytest.approx(2 / 6)
    assert scores.aed_er == pytest.approx(4 / 6)  # 1-2 missed, 3-4 inserted, 6-7 confused, 7-8 missed


@pytest.mark.parametrize(("pool_bins", "pool_frames", "patch_frames"), [(1, 1, 10), (2, 1, 10), (1, 2, 10), (2, 2, 11)])
@pytest.mark.parametrize("run_frames", [1, 16, 200])
def test_shared_work_gives_the_outputs_and_gradients_of_patch_by_patch(
    pool_bins, pool_frames, patch_frames, run_frames
):
    sizes = {"filters": 3, "filter_size": 3, "hidden_units": (8, 8), "patch_frames": patch_frames}
    model = network.build(4, 13, replace(CNN, pool_bins=pool_bins, pool_frames=pool_frames, **sizes))
    rng = np.random.default_rng(0)
    frames = rng.normal(size=(2, run_frames + patch_frames - 1, 13)).astype("float32")
    patches = np.stack([run[t : t + patch_frames] for run in frames for t in range(run_frames)])
    targets = rng.integers(5, size=len(patches))

    def with_gradients(posteriors):
        with tf.GradientTape() as tape:
            output = posteriors()
            loss = tf.reduce_mean(keras.losses.sparse_categorical_crossentropy(targets, output))
        return [output, *tape.gradient(loss, model.trainable_variables)]

    @tf.function(jit_compile=True, autograph=False)
    def shared():
        return with_gradients(lambda: tf.nn.softmax(sliding.logits(model, tf.constant(frames), kernels.FAST)))

    expected = with_gradients(lambda: model(patches))
    for ours, theirs in zip(shared(), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    np.testing.assert_allclose(
        tf.nn.softmax(sliding.logits(model, tf.constant(frames), DIRECT)), expected[0], atol=1e-6
    )


def test_scenes_follow_their_rule(corpus):
    staged = scenes.continuous(corpus, "test", scenes.Staging())
    segments = [segment for scene in staged for segment in scene.segments]
    assert len(staged) == 8 and len(segments) == 8 * 18 and len({segment.clip for segment in segments}) == 18
    assert np.mean([len(segment.layers) == 2 for segment in segments]) == pytest.approx(0.6, abs=0.02)
    samples = staged[0].render(RATE)
    for segment, event in zip(staged[0].segments, staged[0].events, strict=True):
        sound = segment.clip.read(RATE)
        heard = samples[round(event.onset * RATE) :][: len(sound)]
        assert np.corrcoef(heard, sound)[0, 1] > 0.2
        for layer, limits in zip(segment.layers, [(15, 30), (-9, 18)], strict=False):
            ratio_db = 20 * np.log10(rms(sound) / rms(layer.render(RATE, RATE, rms(sound))))
            assert limits[0] <= layer.ratio_db == pytest.approx(ratio_db, abs=0.01) and layer.ratio_db <= limits[1]


def test_an_epoch_holds_one_condition_of_each_clip_or_all_eleven(corpus):
    training = method.load_features(DNN, "10ms", corpus, "train")
    starts = [rows.start for rows in training.rows]

    def scenes_used(recipe, epoch):
        rows = method.epoch_order(training, recipe, 32)(tf.constant(epoch, tf.int64)).numpy()
        assert np.isin(rows + 31, training.frame_rows).all() and np.isin(rows, training.frame_rows).all()
        return np.unique(np.searchsorted(starts, rows, "right") - 1)

    assert (scenes_used(DNN, 0) // 11).tolist() == list(range(48))
    assert (scenes_used(DNN, 0) != scenes_used(DNN, 1)).mean() > 0.7
    assert len(scenes_used(replace(DNN, all_conditions=True), 0)) == 48 * 11


SMALL = {"hidden_units": [48, 32], "staging.repeats": 2, "patch_frames": 10, "schedule.epochs": 12}
SMALL |= {"schedule.learning_rate": 3e-3, "schedule.batch_frames": 256, "schedule.run_frames": 8}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("espi2015-multires", {"resolutions_ms": [10, 30], "pretraining.epochs": 1}),
        ("espi2015-cnn", {"filters": 4, "filter_size": 5, "pool_frames": 2, "pool_bins": 2}),
    ],
)
def test_each_system_learns_exports_and_streams(corpus, tmp_path, recipe, changes):
    run = runs.train(recipe, corpus.root, tmp_path / "run", SMALL | changes)
    scores = evaluate(run, corpus).table.iloc[0]
    assert scores.frame_score_percent > scores.background_share_percent + 20 and scores.aed_acc_percent > 60
    table = export(run, tmp_path / "m.tflite", corpus, int8=True, c_source_folder=tmp_path).evaluation.table
    assert np.ptp(table.frame_score_percent) < 2
    detector, samples = (
        Detector(tmp_path / "m.tflite"),
        scenes.continuous(corpus, "test", run.recipe.staging)[0].render(RATE),
    )
    stream = detector.stream()
    updates = [*map(stream.push, np.array_split(samples, 333)), stream.finish()]
    assert sorted(event for update in updates for event in update.ended) == detector.detect((samples, RATE)) != []
