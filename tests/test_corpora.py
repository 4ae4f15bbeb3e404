import shutil

import numpy as np
import pytest
import soundfile
from conftest import assert_refused

from sed import InputError, labels
from sed.corpora.corpus import SPLITS
from sed.corpora.loading import load
from sed.corpora.mixing import HEADROOM, Mixing, looped, mixtures, rms


@pytest.fixture
def train_only(corpus, tmp_path):
    return shutil.copytree(corpus.root / "train", tmp_path / "mine" / "train").parent


def test_mixtures_follow_the_challenges_rule(corpus):
    scenes = mixtures(corpus, "train", "gunshot", Mixing(train=40))
    inserts = [scene for scene in scenes if scene.events]
    assert len(inserts) == 20 and {scene.insert.ebr_db for scene in inserts} == {-6, 0, 6}
    for scene in inserts:
        [event], samples = scene.events, scene.render(16_000)
        background = HEADROOM * looped(scene.background.read(16_000), 480_000, 16_000)
        span = slice(int(event.onset * 16_000), int(event.offset * 16_000))
        added = samples - background
        assert 20 * np.log10(rms(added[span]) / rms(background[span])) == pytest.approx(scene.insert.ebr_db, abs=0.02)
        assert np.abs(np.delete(added, slice(span.start, span.stop + 1))).max() < 1e-6


def test_mixtures_are_seeded(corpus):
    first, again, other = (mixtures(corpus, "test", "gunshot", Mixing(seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_a_looped_background_does_not_click():
    tone = np.sin(np.arange(20_011) * 0.01, dtype=np.float32)
    assert np.abs(np.diff(looped(tone, 100_000, 16_000))).max() < 0.02


def test_mix_writes_the_mixtures_that_evaluation_uses(sedlite, corpus, tmp_path):
    assert sedlite("mix", corpus.root, "--out", tmp_path, "--count", 4).status == 0
    table = labels.read(tmp_path / "gunshot.tsv")
    for scene in mixtures(corpus, "test", "gunshot", Mixing(test=4)):
        assert table[f"gunshot/{scene.name}"] == scene.events
        np.testing.assert_array_equal(soundfile.read(tmp_path / "gunshot" / scene.name)[0], scene.render(16_000))
    assert len(labels.read(tmp_path / "all-labels.tsv")) == 12
    assert_refused(sedlite("mix", corpus.root, "--out", corpus.root / "train"), "would change an input")


def test_missing_splits_are_split_off_by_source(train_only, caplog):
    clips = sorted(train_only.glob("train/events/*/*.wav"))
    rows = "".join(f"{path.relative_to(train_only)},uploader {int(path.stem[-2:]) // 2}\n" for path in clips)
    (train_only / "sources.csv").write_text("file,source\n" + rows)
    with caplog.at_level("INFO", "sed"):
        splits = load(train_only).splits
    sources = [{clip.source for clips in splits[name].events.values() for clip in clips} for name in SPLITS]
    assert [len(found) for found in sources] == [6, 1, 1] and len(set.union(*sources)) == 8
    assert [len(splits[name].backgrounds) for name in SPLITS] == [24, 3, 3]
    assert "Split off validation data by source: 2 of 14 in events/babycry" in caplog.text


def test_one_long_background_from_elsewhere_is_split_by_time(corpus, tmp_path):
    soundfile.write(tmp_path / "night.flac", np.random.default_rng(0).uniform(-0.1, 0.1, 300 * 8000), 8000)
    splits = load(corpus.root, backgrounds=tmp_path).splits
    assert sorted(clip.span_s[0] for name in SPLITS for clip in splits[name].backgrounds) == list(range(0, 300, 30))
    assert len(splits["test"].backgrounds[0].read(16_000)) == 480_000


def test_the_fingerprint_follows_content_not_place(corpus, tmp_path):
    moved = shutil.copytree(corpus.root, tmp_path / "moved")
    assert load(moved).fingerprint == corpus.fingerprint
    soundfile.write(moved / "train/events/gunshot/train00.wav", np.ones(9000) / 2, 16_000)
    assert load(moved).fingerprint != corpus.fingerprint


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda root: (root / "train/events/dog").mkdir(), "an empty class"),
        (lambda root: shutil.rmtree(root / "train/events"), "not a corpus folder"),
        (
            lambda root: shutil.copytree(root / "train/backgrounds", root / "test/backgrounds"),
            "same file in two splits",
        ),
        (
            lambda root: [path.unlink() for path in sorted(root.glob("train/events/gunshot/*"))[1:]],
            "too few sources",
        ),
        (lambda root: shutil.copytree(root / "train/events/gunshot", root / "test/events/Gunshot"), "train/ does not"),
        (lambda root: shutil.rmtree(root / "train/backgrounds"), "no train backgrounds"),
    ],
)
def test_faults_are_named(train_only, spoil, message):
    spoil(train_only)
    with pytest.raises(InputError, match=message):
        mixtures(load(train_only), "train", "gunshot", Mixing())


def test_a_corpus_for_testing_only(corpus, tmp_path):
    shutil.copytree(corpus.root / "test", tmp_path / "test")
    assert mixtures(load(tmp_path), "test", "gunshot", Mixing())[0].background.content in repr(corpus.splits["test"])
