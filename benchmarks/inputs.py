"""The benchmark's inputs, made from toy sounds and random numbers. Each function fills one folder."""

import pickle
from pathlib import Path

import numpy as np
import soundfile
import soxr

from sed import Event, labels
from sed.corpora import toy

SEED = 2027
CLIP_S, DISTINCT_CLIPS = 30, 120  # longer inputs repeat after an hour
MANY_BACKGROUNDS = 300


def recording_44k(folder: Path, minutes: float) -> None:
    _record(folder / "audio.wav", round(minutes * 60 / CLIP_S), 44_100)


def recording_16k(folder: Path, minutes: float) -> None:
    _record(folder / "audio.wav", round(minutes * 60 / CLIP_S), 16_000)


def clips(folder: Path, count: int) -> None:
    for number in range(count):
        path = folder / f"{number:05d}.wav"
        if number < DISTINCT_CLIPS:
            soundfile.write(path, _clip(number, 44_100), 44_100, "PCM_16")
        else:
            path.hardlink_to(folder / f"{number % DISTINCT_CLIPS:05d}.wav")


def corpus(folder: Path, count: int) -> None:
    toy.write(folder / "corpus", seed=SEED)
    (folder / "count").write_text(str(count))


def varied_corpus(folder: Path, count: int) -> None:
    """With as many backgrounds as the open corpus has. The more there are, the less their mixtures share."""
    corpus(folder, count)
    backgrounds, rng = folder / "corpus/train/backgrounds", np.random.default_rng(SEED)
    for number in range(len(list(backgrounds.iterdir())), MANY_BACKGROUNDS):
        soundfile.write(backgrounds / f"more_{number}.wav", 0.01 * toy.background(rng, 15), toy.RATE, "PCM_16")


def validation_scores(folder: Path, count: int) -> None:
    """For each clip, noisy scores with a rise at its event, if it has one."""
    rng = np.random.default_rng(SEED)
    starts = [rng.integers(1400, size=number % 2) for number in range(count)]
    logits = rng.normal(-3, 1, (count, 1500)) + np.repeat(rng.normal(0, 1.2, (count, 50)), 30, axis=1)
    for clip, own in zip(logits, starts, strict=True):
        for start in own:
            clip[start : start + 60] += rng.uniform(2, 8)
    clips = list(1 / (1 + np.exp(-logits.astype(np.float32)))), [(own * 0.02).tolist() for own in starts]
    (folder / "scores.pickle").write_bytes(pickle.dumps(clips))


def labels_of_many_files(folder: Path, count: int) -> None:
    _label(folder, n_files=count, events_per_file=3)


def labels_of_one_file(folder: Path, count: int) -> None:
    _label(folder, n_files=1, events_per_file=count)


def _clip(number: int, sample_rate: int) -> np.ndarray:
    rng = np.random.default_rng([SEED, number])
    samples = toy.background(rng, CLIP_S)
    for index, make in enumerate(toy.SOUNDS.values()):
        sound, start = make(rng), int(rng.uniform(10 * index, 10 * index + 8) * toy.RATE)
        samples[start : start + len(sound)] += rng.uniform(1, 4) * sound / sound.std()
    return soxr.resample(0.01 * samples.astype(np.float32), toy.RATE, sample_rate)


def _record(path: Path, n_clips: int, sample_rate: int) -> None:
    distinct = [_clip(number, sample_rate) for number in range(min(n_clips, DISTINCT_CLIPS))]
    with soundfile.SoundFile(path, "w", sample_rate, 1, "PCM_16") as file:
        for number in range(n_clips):
            file.write(distinct[number % DISTINCT_CLIPS])


def _label(folder: Path, n_files: int, events_per_file: int) -> None:
    rng, names = np.random.default_rng(SEED), list(toy.SOUNDS)
    shape = (n_files, events_per_file)
    onsets_s, classes = 2 + rng.exponential(4, shape).cumsum(axis=1), rng.integers(len(names), size=shape)
    mistaken = np.where(rng.random(shape) < 0.1, rng.integers(len(names), size=shape), classes)
    versions = {"reference": (onsets_s, classes), "estimate": (onsets_s + rng.uniform(-0.7, 0.7, shape), mistaken)}
    for name, (times_s, indices) in versions.items():
        table = {
            f"{number}.wav": [Event(t, t + 1, names[i]) for t, i in zip(own_s.round(2).tolist(), own, strict=True)]
            for number, (own_s, own) in enumerate(zip(times_s, indices, strict=True))
        }
        (folder / f"{name}.tsv").write_text(labels.render(table, header=False))
