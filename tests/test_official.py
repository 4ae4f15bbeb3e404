import shutil
from collections import Counter

import numpy as np
import pytest
import replicas
import soundfile
from conftest import assert_refused

from sed import InputError, labels
from sed.corpora import scenes, tut2017
from sed.corpora.loading import load
from sed.corpora.mixing import rms

OFFICIAL_SIZES = {"devtrain": (844, 106, 96, 134), "devtest": (277, 42, 43, 53)}
CRYING = [f"devtrain_{n}" for n in (36, 157, 159, 160, 664)] + ["devtest_96", "devtest_99"]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return replicas.tut_sources(tmp_path_factory.mktemp("tut"), OFFICIAL_SIZES, screened=CRYING, background_s=3)


def by_number(corpus, subset, label):
    splits = ("train", "validation") if subset == "devtrain" else ("test",)
    found = {
        int(scene.name.split("_")[3][:3]): scene for split in splits for scene in corpus.splits[split].mixtures[label]
    }
    return dict(sorted(found.items()))


def test_the_rebuilt_mixtures_have_the_official_draws(sources):
    corpus = load(sources, unpatched=True)
    drawn = {
        subset: [list(by_number(corpus, subset, label).values()) for label in corpus.labels]
        for subset in OFFICIAL_SIZES
    }

    def flags(subset):
        return ["".join(str(len(scene.events)) for scene in mixtures[:10]) for mixtures in drawn[subset]]

    assert flags("devtrain") == ["1100000011", "1000100000", "0011110011"]
    assert flags("devtest") == ["1110101111", "0001000000", "1110111000"]
    inserts = [[scene.insert for scene in mixtures if scene.insert] for mixtures in drawn["devtest"]]
    ebrs = [[count for _, count in sorted(Counter(insert.ebr_db for insert in group).items())] for group in inserts]
    assert ebrs == [[84, 93, 73], [87, 90, 73], [82, 85, 83]]
    assert [len({insert.onset_s for insert in group}) for group in inserts] == [42, 43, 52]
    assert corpus.name.endswith("(devtest; rebuilt from sources, unpatched)")


def test_screening_removes_what_the_patch_removed(sources):
    corpus = load(sources)
    removed = {"devtrain": {66, 67, 99, 145, 152, 164, 216, 332, 392}, "devtest": {38, 154, 161, 225}}
    for subset, events_left in (("devtrain", 243), ("devtest", 247)):
        kept = by_number(corpus, subset, "babycry")
        assert set(range(500)) - set(kept) == removed[subset] == tut2017.PATCHED_OUT[subset, "babycry"]
        assert sum(len(scene.events) for scene in kept.values()) == events_left
        assert len(by_number(corpus, subset, "gunshot")) == 500
    assert "June 2017 patch" in corpus.name
    train, validation = (
        {s.source for s in corpus.splits[name].mixtures["gunshot"]} for name in ("train", "validation")
    )
    assert not train & validation and 40 <= len(corpus.splits["validation"].mixtures["gunshot"]) <= 110


def test_a_rebuilt_mixture_follows_the_synthesizers_arithmetic(tmp_path):
    root = replicas.tut_sources(tmp_path, {"devtest": (1, 1, 1, 1)}, background_s=30)
    mixture = next(scene for scene in load(root).splits["test"].mixtures["gunshot"] if scene.insert)
    background, event = soundfile.read(mixture.background.path)[0], soundfile.read(mixture.insert.clip.path)[0]
    event, at = event[int(0.25 * 44_100) : int(0.7 * 44_100)], int(mixture.insert.onset_s * 44_100)
    under = background[at : at + len(event)]
    under += 10 ** (mixture.insert.ebr_db / 20) * rms(under) / rms(event) * event
    np.testing.assert_allclose(mixture.render(44_100), 0.2 * background, atol=3e-7)


@pytest.mark.parametrize("on_disk", [False, True])
def test_ready_made_mixtures_with_and_without_the_patch(tmp_path, on_disk):
    root = replicas.tut_mixtures(tmp_path, ["devtrain", "devtest"], patched=on_disk)
    patched, unpatched = load(root), load(root, unpatched=True)
    assert set(by_number(unpatched, "devtest", "babycry")) - set(by_number(patched, "devtest", "babycry")) == {38}
    assert "ready-made mixtures, June 2017 patch" in patched.name and "unpatched" in unpatched.name
    assert [len(scene.events) for scene in patched.splits["test"].mixtures["gunshot"]] == [1, 0] * 6


def test_the_baselines_tree_and_a_missing_file(tmp_path):
    root = replicas.tut_mixtures(tmp_path, ["devtrain", "devtest"], baseline=True)
    assert "patch state unknown" in load(root).name
    victim = next(root.rglob("mixture_devtest_gunshot_003*"))
    victim.unlink()
    with pytest.raises(InputError, match=f"{victim.name} is missing"):
        load(root)


def test_the_evaluation_set_and_a_submission(sedlite, float_file, tmp_path):
    root = replicas.tut_mixtures(tmp_path / "evaluation", ["evaltest"])
    assert "evaltest" in sedlite("evaluate", float_file, root).out
    assert_refused(sedlite("train", "wang2017", root, "--out", tmp_path / "run"), "only a test set")
    replicas.tut_mixtures(tmp_path / "development", ["devtrain", "devtest"])
    assert "(devtest" in load(tmp_path).name and "(evaltest" in load(tmp_path, evaluation_set=True).name

    rows = sedlite("detect", root, "--model", float_file, "--one-event", "--format", "dcase2017").out.splitlines()
    assert {row.split("\t")[0] for row in rows} == {path.name for path in root.rglob("*.wav")}
    assert {len(row.split("\t")) for row in rows} <= {1, 4}
    assert_refused(sedlite("evaluate", float_file, root, "--channel", 0), "--channel does not apply")


def test_dcase_2016(tmp_path):
    corpus = load(replicas.dcase2016(tmp_path))
    train, [development] = corpus.splits["train"], corpus.splits["validation"].recordings
    assert corpus.labels == ("doorslam", "keys", "phone") and len(train.speech) == 3
    assert len(train.backgrounds) >= 3
    assert not any(
        e.onset < clip.span_s[1] and clip.span_s[0] < e.offset for clip in train.backgrounds for e in development.events
    )
    assert [event.label for event in corpus.splits["test"].recordings[0].events] == [
        "phone",
        "keys",
        "doorslam",
        "speech",
    ]


def test_sphere_recordings_with_a_channel_and_a_label_map(corpus, clip, tmp_path):
    root = shutil.copytree(corpus.root, tmp_path / "chil")
    (root / "label_map.csv").write_text("label,class\nla,babycry\nsp,\n")
    (root / "test/recordings").mkdir()
    soundfile.write(root / "test/recordings/seminar.sph", np.stack([clip, clip[::-1]], 1), 16_000, format="NIST")
    (root / "test/recordings/seminar.txt").write_text(labels.render({"": [(2, 3, "la"), (4, 5, "sp")]}, "audacity"))
    [recording] = scenes.continuous(load(root, channel=1), "test", scenes.Staging())
    assert recording.events == ((2, 3, "babycry"),)
    np.testing.assert_array_equal(recording.render(16_000), clip[::-1])
