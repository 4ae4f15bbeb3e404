from itertools import product

import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st

from sed import Event
from sed.decoding import Rule, Span, ThresholdDecoding
from sed.decoding.runs import to_events
from sed.decoding.search import Grid, Search
from sed.decoding.threshold import decode_clip, median_filter
from sed.metrics import dcase

seeds = st.integers(0, 2**32 - 1)
streaming_rules = st.builds(
    Rule,
    st.floats(0.1, 0.9),
    st.floats(-0.5, 1),
    st.sampled_from([1, 3, 9]),
    st.integers(1, 60),
    st.integers(0, 12),
)


def bursts(rng, n_frames):
    return np.repeat(rng.random(n_frames) ** 2, rng.integers(1, 9, n_frames))[:n_frames].round(1).astype(np.float32)


def whole(spans):
    return sorted(span for span in spans if span.stop is not None)


def by_brute_force(scores, rule):
    if rule.mean_frames is None:
        means = [np.mean(scores, dtype=float)] * len(scores)
    else:
        steps = [int(float(score) * 65535) for score in scores]
        means = [
            sum(steps[max(t + 1 - rule.mean_frames, 0) : t + 1]) / (65535 * rule.mean_frames)
            for t in range(len(scores))
        ]
    active = [float(score) - rule.beta * mean > rule.threshold for score, mean in zip(scores, means, strict=True)]
    spans = []
    for t in np.flatnonzero(scipy.signal.medfilt(np.pad(np.array(active, float), 9), rule.median_frames)[9:-9]):
        if spans and (rule.gap_frames is None or t - spans[-1].stop <= rule.gap_frames):
            spans[-1] = spans[-1]._replace(stop=t + 1)
        else:
            spans.append(Span(0, t, t + 1))
    return spans


def test_the_papers_median_example():
    assert median_filter(np.array([0, 1, 1, 0, 1, 1, 0], bool), 3).all()


def test_the_fill_joins_what_streaming_keeps_apart():
    scores = np.zeros((200_000, 1), np.float32)
    scores[100:200] = scores[180_100:180_200] = 0.9
    decoding = ThresholdDecoding((Rule(0.5, 0.5, 27, 1500, 50),), (Rule(0.5, 0.5, 27),))
    assert whole(decoding.one_event(scores)) == [(0, 100, 180_200)]
    assert whole(decoding.stream().push(scores, last=True)) == [(0, 100, 200), (0, 180_100, 180_200)]


@given(seeds, streaming_rules, st.booleans())
def test_clip_decoding_equals_brute_force(seed, rule, paper):
    rng = np.random.default_rng(seed)
    rule = Rule(rule.threshold, rule.beta, rule.median_frames) if paper else rule
    scores = bursts(rng, rng.integers(1, 150))
    assert whole(decode_clip(scores, rule)) == by_brute_force(scores, rule)


@given(seeds, streaming_rules)
def test_any_blocks_give_the_events_of_the_whole(seed, rule):
    rng = np.random.default_rng(seed)
    scores = bursts(rng, rng.integers(0, 200))
    decoder = ThresholdDecoding((rule,), (rule,)).stream()
    blocks = np.split(scores[:, None], np.sort(rng.integers(0, len(scores) + 1, rng.integers(0, 40))))
    spans = [span for block in blocks for span in decoder.push(block)] + decoder.push(blocks[0][:0], last=True)
    assert spans == decode_clip(scores, rule)


@settings(max_examples=30)
@given(seeds, st.sampled_from([None, 40]), st.sampled_from([None, 0, 1, 6]))
def test_the_search_counts_what_sed_eval_counts(seed, mean_frames, gap_frames):
    rng = np.random.default_rng(seed)
    scores = [bursts(rng, rng.integers(1, 200)) for _ in range(3)]
    # On the frame grid, so that many lie exactly on the collar's edge.
    onsets_s = [(rng.integers(0, 200, rng.integers(0, 6)) * 0.02).tolist() for _ in scores]
    grid = Grid((0.2, 0.5, 0.8), (-0.5, 0.0, 1.0), (1, 5))
    hits, false_alarms = Search(scores, onsets_s, 0.02, 0.5, mean_frames, gap_frames).count(grid)
    reference = {str(i): [Event(onset, onset + 1, "x") for onset in onsets] for i, onsets in enumerate(onsets_s)}
    for index, (median, beta, threshold) in enumerate(product(grid.median_frames, grid.betas, grid.thresholds)):
        rule = Rule(threshold, beta, median, mean_frames, gap_frames)
        estimate = {str(i): to_events(decode_clip(clip, rule), ["x"], 0.02) for i, clip in enumerate(scores)}
        counts = dcase.event_scores(reference, estimate).pooled
        assert (hits.flat[index], false_alarms.flat[index]) == (counts.hits, counts.insertions)


def test_the_search_takes_the_middle_of_a_plateau():
    scores = np.full(300, 0.12, np.float32)
    scores[100:150] = 0.88
    rule, error_rate = Search([scores], [[2.0]], 0.02, 0.5).best(Grid(tuple(np.arange(1, 20) / 20), (0.0,), (1,)))
    assert error_rate == 0 and 0.4 <= rule.threshold <= 0.6


def test_a_tuned_streaming_rule_still_hears_a_second_event():
    scores = np.zeros(1500, np.float32)
    scores[100:250] = scores[700:850] = 1  # only the first is labelled, which would reward going deaf
    rule, _ = Search([scores], [[2.0]], 0.02, 0.5, 1500, 50).best(Grid((0.5, 0.9), (0.0, 2.0), (1,)))
    assert len(whole(decode_clip(scores, rule))) == 2


def test_an_even_median_is_refused():
    with pytest.raises(ValueError, match="odd"):
        Rule(median_frames=4)
