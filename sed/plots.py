"""Pictures of detections, and the style that all figures share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

from sed import audio, files
from sed.events import Event
from sed.modelfile import ModelInfo
from sed.tables import printable

MAX_COLUMNS = 2000  # a long recording is drawn as the peaks of this many stretches


@contextmanager
def figure(path: Path, width_in: float, height_in: float) -> Iterator[Figure]:
    """A figure that is saved to `path`. Dollar signs in labels are text, not mathematics."""
    style: Any = {
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
    with matplotlib.rc_context(style):
        drawn = Figure(figsize=(width_in, height_in), dpi=110, layout="constrained")
        yield drawn
        with files.replacing(path) as draft:
            drawn.savefig(draft)


def detection(recording: Path, scores: np.ndarray, events: Sequence[Event], info: ModelInfo, path: Path) -> None:
    """The spectrogram, the frame scores and the events, on one time axis."""
    stride = max(-(-len(scores) // MAX_COLUMNS), 1)
    duration_s = max(len(scores), 1) * info.hop_s
    decibels = _spectrogram(recording, info, stride)
    with figure(path, 10, 5.2 + 0.25 * len(info.labels)) as drawn:
        top, middle, bottom = drawn.subplots(3, sharex=True, height_ratios=[8, 5, 1 + 0.8 * len(info.labels)])
        extent = (0, duration_s, 0, info.sample_rate / 2000)
        top.imshow(decibels.T, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=decibels.max() - 70)
        top.set(title=printable(recording.name), ylabel="frequency (kHz)")
        starts = np.arange(0, len(scores), stride)
        for column, peaks in enumerate(np.maximum.reduceat(scores, starts).T):
            middle.plot(starts * info.hop_s, peaks, color=f"C{column % len(info.labels)}", linewidth=1)
        middle.set(ylabel="score", ylim=(-0.03, 1.03))
        for row, label in enumerate(info.labels):
            spans = [(event.onset, event.offset - event.onset) for event in events if event.label == label]
            bottom.broken_barh(spans, (row - 0.35, 0.7), color=f"C{row}")
        bottom.set_yticks(range(len(info.labels)), [printable(label) for label in info.labels])
        for row, tick in enumerate(bottom.get_yticklabels()):
            tick.set_color(f"C{row}")
        bottom.set(xlabel="time (s)", xlim=(0, duration_s), ylim=(len(info.labels) - 0.5, -0.5))


def _spectrogram(recording: Path, info: ModelInfo, stride: int) -> np.ndarray:
    """(columns, bins) in dB, each column the peak of `stride` frames, read a block at a time."""
    length, step = 2 * info.hop_samples, stride * info.hop_samples

    def column(samples: np.ndarray) -> np.ndarray:
        frames = sliding_window_view(samples, length)[:: info.hop_samples]
        return np.abs(np.fft.rfft(frames * np.hanning(length))).max(axis=0)

    columns, held = [], np.zeros(info.hop_samples, np.float32)
    with audio.open_file(recording) as source:
        conditioner = audio.Conditioner(source.sample_rate, info.sample_rate)
        for block in source.blocks():
            held = np.concatenate([held, conditioner.push(block)])
            while len(held) >= step + info.hop_samples:
                columns.append(column(held[: step + info.hop_samples]))
                held = held[step:]
    columns.append(column(np.concatenate([held, conditioner.push(held[:0], last=True), np.zeros(length)])))
    return 20 * np.log10(np.array(columns) + 1e-6)
