"""A model file -> one C++ header with everything that firmware needs to know about it."""

from collections.abc import Iterable
from pathlib import Path
from textwrap import fill

import numpy as np

from sed import files
from sed.decoding import PeakDecoding, ThresholdDecoding
from sed.decoding.threshold import SCORE_STEPS
from sed.modelfile import ModelInfo, read_info
from sed.tflite import graph, runtimes, signals

HEADER_FILE = "sedlite_model.h"
ARENA_MARGIN = 1.25  # optimised kernels take scratch memory that the reference ones do not
TEST_TOLERANCES = {"float32": 1e-3, "int8": 0.1}  # optimised int8 kernels also round differently

_TEMPLATE = """\
// Written by `sedlite export`. Needs C++17. The front end is float32, so use a chip with a floating-point unit.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

namespace sedlite {{

inline constexpr int kSampleRate = {info.sample_rate};
inline constexpr int kHopSamples = {info.hop_samples};
inline constexpr int kDelayFrames = {info.delay_frames};  // call i returns the scores of frame i - kDelayFrames
inline constexpr int kClasses = {n_classes};
inline constexpr int kColumns = {n_columns};
inline constexpr const char* kLabels[kClasses] = {labels};  // UTF-8

{decoding}

// Tensor numbers. Each state starts as zeros, and its output is the next call's input.
struct State {{ int input, output, floats; }};
inline constexpr int kSamplesInput = {samples_input};
inline constexpr int kScoresOutput = {scores_output};
inline constexpr State kStates[] = {states};
inline constexpr int kStateFloats = {state_floats};

// The need on a 64-bit host, plus a quarter. `arena_used_bytes()` gives your board's own figure.
inline constexpr std::size_t kArenaBytes = {arena_bytes};

using OpResolver = tflite::MicroMutableOpResolver<{n_operators}>;
inline bool RegisterOps(OpResolver& ops) {{
  return {registrations};
}}

// From a state of zeros, these samples must give these scores, call by call.
inline constexpr int kTestFrames = {test_frames};
inline constexpr float kTestTolerance = {test_tolerance}f;
inline constexpr float kTestScores[kTestFrames * kColumns] = {test_scores};
inline constexpr std::int16_t kTestSamples[kTestFrames * kHopSamples] = {test_samples};

alignas(16) inline constexpr unsigned char kModel[] = {model};

}}  // namespace sedlite
"""


def write(content: bytes, arena_bytes: int, folder: Path) -> None:
    """One file, so that a model can never be paired with another's constants."""
    info, model = read_info(content, "the model"), graph.unpack(content)
    inputs, outputs = graph.positions(model)
    operators = graph.operators(model)
    samples, scores = _test_vector(content, info)
    states = [(inputs[state.input], outputs[state.output], int(np.prod(state.shape))) for state in info.states]
    header = _TEMPLATE.format(
        info=info,
        n_classes=len(info.labels),
        n_columns=len(info.columns),
        labels="{" + ", ".join(map(string_literal, info.labels)) + "}",
        decoding=_decoding(info),
        samples_input=inputs["samples"],
        scores_output=outputs["scores"],
        states=_braces(map(_braces, states)),
        state_floats=sum(floats for _, _, floats in states),
        arena_bytes=-(-int(arena_bytes * ARENA_MARGIN) // 1024) * 1024,
        n_operators=len(operators),
        registrations=" &&\n         ".join(
            f"ops.Add{name.title().replace('_', '')}() == kTfLiteOk" for name in operators
        ),
        test_frames=len(samples),
        test_tolerance=TEST_TOLERANCES[info.precision],
        test_scores=_array(f"{score:.6f}f" for score in scores.flat),
        test_samples=_array(samples.ravel().tolist()),
        model=_array(content),
    )
    files.write(folder / HEADER_FILE, header)


def string_literal(text: str) -> str:
    """Everything but letters, digits and spaces as three-digit octal, which nothing that follows can extend."""
    return '"' + "".join(chr(b) if bytes([b]).isalnum() or b in b" _-" else f"\\{b:03o}" for b in text.encode()) + '"'


def _decoding(info: ModelInfo) -> str:
    if isinstance(info.decoding, PeakDecoding):
        peaks = [
            (r.threshold, min(r.sustain, r.threshold), r.gap_frames, r.reach_frames) for r in info.decoding.streaming
        ]
        return (
            "#define SEDLITE_PEAK_DECODING\n"
            "struct Rule { double threshold, sustain; int gap_frames, reach_frames; };\n"
            f"inline constexpr Rule kRules[kClasses] = {_braces(map(_braces, peaks))};"
        )
    if isinstance(info.decoding, ThresholdDecoding):
        rules = info.decoding.streaming
        rows = [(r.threshold, r.beta, r.median_frames, r.mean_frames, r.gap_frames) for r in rules]
        return (
            "struct Rule { double threshold, beta; int median_frames, mean_frames, gap_frames; };\n"
            f"inline constexpr Rule kRules[kClasses] = {_braces(map(_braces, rows))};\n"
            f"inline constexpr int kMaxMedianFrames = {max(rule.median_frames for rule in rules)};\n"
            f"inline constexpr int kMaxMeanFrames = {max(rule.mean_frames or 1 for rule in rules)};\n"
            f"inline constexpr int kScoreSteps = {SCORE_STEPS};"
        )
    hmms = [
        (
            hmm.prior_scale,
            hmm.switch_penalty,
            _braces(hmm.log_priors),
            _braces(int(i in hmm.classes) for i in range(len(info.labels))),
        )
        for hmm in info.decoding.hmms
    ]
    return (
        "// One HMM for each kClasses columns. Its first state is the background.\n"
        "struct Hmm { double prior_scale, switch_penalty, log_priors[kClasses + 1]; bool keeps[kClasses]; };\n"
        f"inline constexpr Hmm kHmms[] = {_braces(map(_braces, hmms))};\n"
        f"inline constexpr int kLagFrames = {info.decoding.lag_frames};"
    )


def _test_vector(content: bytes, info: ModelInfo) -> tuple[np.ndarray, np.ndarray]:
    """The stretch of synthetic sound that moves the scores most: a test against near-zeros would catch little."""
    n_frames = 2 * info.delay_frames + 8
    pcm = np.round(signals.synthetic(info.sample_rate) * 32767).astype(np.int16)
    hops = pcm[: len(pcm) - len(pcm) % info.hop_samples].reshape(-1, info.hop_samples)
    stretches = [hops[start : start + n_frames] for start in range(0, max(len(hops) - n_frames, 1), n_frames)]
    tried = [(pcm, runtimes.reference_scores(content, pcm / np.float32(32768))) for pcm in stretches]
    return max(tried, key=lambda vector: np.ptp(vector[1], axis=0).sum())


def _braces(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def _array(values: Iterable[object]) -> str:
    return (
        "{\n"
        + fill(
            ", ".join(map(str, values)),
            110,
            initial_indent="  ",
            subsequent_indent="  ",
            break_on_hyphens=False,
        )
        + "}"
    )
