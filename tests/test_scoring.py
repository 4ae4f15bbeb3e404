import json

import numpy as np
import pytest
import sed_eval
from conftest import assert_refused
from hypothesis import given, settings
from hypothesis import strategies as st

from sed import Event
from sed.metrics import dcase, intervals


@pytest.fixture
def score(sedlite, tmp_path):
    def compare(reference, estimate, *options):
        for name, text in (("reference", reference), ("estimate", estimate)):
            (tmp_path / name).write_text(text.replace("|", "\t"), encoding="utf-8")
        result = sedlite("score", tmp_path / "reference", tmp_path / "estimate", "--json", *options)
        result.json = json.loads(result.out) if result.status == 0 else None
        return result

    return compare


@settings(max_examples=15)
@given(st.integers(0, 2**32 - 1))
def test_cutting_at_gaps_changes_no_count(seed):
    rng = np.random.default_rng(seed)
    reference, estimate = (
        sorted(Event(t, t + 1, str(rng.choice(["a", "b"]))) for t in rng.uniform(0, 40, 40).round(1).tolist())
        for _ in "12"
    )
    direct = sed_eval.sound_event.EventBasedMetrics(["a", "b"], t_collar=0.5, evaluate_offset=False)
    direct.evaluate(
        *([{"onset": a, "offset": b, "event_label": c} for a, b, c in events] for events in (reference, estimate))
    )
    expected, ours = (
        direct.results_overall_metrics(),
        dcase.event_scores({"x": reference}, {"x": estimate}).pooled,
    )
    assert ours.error_rate == pytest.approx(expected["error_rate"]["error_rate"])
    assert ours.f_score == pytest.approx(expected["f_measure"]["f_measure"])


EVENTS = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 12), st.sampled_from("abc")), min_size=1, max_size=6)


@given(st.lists(st.tuples(EVENTS, EVENTS), min_size=1, max_size=3), st.sampled_from([1.0, 0.3]))
def test_segment_counts_equal_sed_evals(files, segment_s):
    files = [[[Event((at + 1) / 4, (at + 1 + n) / 4, label) for at, n, label in side] for side in two] for two in files]
    direct = sed_eval.sound_event.SegmentBasedMetrics(list("abc"), time_resolution=segment_s)
    for two in files:
        direct.evaluate(*([{"onset": a, "offset": b, "event_label": c} for a, b, c in side] for side in two))
    ours = dcase.segment_scores(*(dict(enumerate(side)) for side in zip(*files, strict=True)), segment_s=segment_s)
    assert ours.pooled == dcase.Counts(*(direct.overall[key] for key in ("Nref", "Nsys", "Ntp", "S")))
    for label, counts in ours.classes.items():
        assert counts == dcase.Counts(*(direct.class_wise[label][key] for key in ("Nref", "Nsys", "Ntp")))


def test_a_class_that_is_never_predicted_stays_in_the_average(score):
    found = score("a.wav|1|2|A\na.wav|5|6|C", "a.wav|1|2|A").json
    assert (found["class_average"]["f_score"], found["f_score"]) == pytest.approx((0.5, 2 / 3))
    assert found["segment_based"]["class_average"]["f_score"] == 0.5
    assert "0.5 s collar" in found["protocol"]


def test_a_detection_in_an_event_free_clip_is_one_insertion(score):
    found = score("a.wav|1|2|A\nb.wav", "a.wav|1|2|A\nb.wav|3|4|A").json
    assert (found["insertions"], found["error_rate"]) == (1, 1.0)


@pytest.mark.parametrize(
    ("reference", "estimate", "expected"),
    [("", "", (0, 1)), ("a.wav", "a.wav", (0, 1)), ("a.wav|1|2|A", "", (1, 0)), ("", "a.wav|1|2|A", (1, 0))],
)
def test_empty_tables_have_defined_scores(score, reference, estimate, expected):
    found = score(reference, estimate).json
    assert (found["error_rate"], found["f_score"]) == expected


@pytest.mark.parametrize("name", ["./audio/a.wav", "audio\\a.wav", "a.wav", "/data/audio/a.wav", "a"])
def test_spellings_of_a_path_match(score, name):
    result = score("audio/a.wav|1|2|A\naudio/b.wav", f"{name}|1|2|A\nb.wav")
    assert (result.json["error_rate"], result.err) == (0, "")


def test_equal_names_in_different_folders_stay_distinct(score):
    assert score("x/a.wav|1|2|A\ny/a.wav", "x/a.wav\ny/a.wav|1|2|A").json["hits"] == 0
    assert_refused(score("x/a.wav|1|2|A\ny/a.wav", "a.wav|1|2|A"), "could be")


def test_a_recording_in_one_table_only_is_counted_and_named(score):
    result = score("a.wav|1|2|A\nb.wav|1|2|A", "a.wav|1|2|A\nc.wav|1|2|A")
    assert (result.json["deletions"], result.json["insertions"]) == (1, 1)
    assert "b.wav" in result.err and "c.wav" in result.err


def test_labels_match_across_case_spaces_and_accent_forms(score):
    assert score("a.wav|1|2|Bébé cry", "a.wav|1|2| be\u0301be\u0301 CRY ").json["f_score"] == 1


@pytest.mark.parametrize("label", ["", "none", "nan"])
def test_no_label_is_dropped(score, label):
    assert score(f"1|2|{label}", f"a.wav|1|2|{label}").json["hits"] == 1


def test_the_collar(score):
    assert [score("1|2|A", "1.4|2|A", *option).json["hits"] for option in ((), ("--collar", 0.2))] == [1, 0]


def test_the_printed_table_names_its_protocols(sedlite, tmp_path):
    (tmp_path / "a.txt").write_text("1\t2\tA\n")
    out = sedlite("score", tmp_path / "a.txt", tmp_path / "a.txt").out
    assert "onset only, 0.5 s collar" in out and "1 s segments" in out and "class average" in out


def test_intervals_widen_when_errors_share_a_source():
    errors, has_event = np.repeat([[0, 1]], 50, axis=1), np.ones(100, bool)
    apart = intervals.resampled_error_rates(errors, has_event, [str(i) for i in range(100)])
    together = intervals.resampled_error_rates(errors, has_event, [str(i // 25) for i in range(100)])
    assert (apart.mean(), apart.std(), together.std()) == pytest.approx((0.5, 0.05, 0.25), abs=0.015)
