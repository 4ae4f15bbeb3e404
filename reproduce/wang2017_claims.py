"""Wang & Li's claims, as differences in error rate with intervals over seeds and sources."""

from collections.abc import Iterator
from itertools import pairwise, permutations

import pandas as pd

from sed.cli.reproduce import Result, main
from sed.metrics import dcase
from sed.metrics.intervals import interval
from sed.papers.wang2017.experiments import Experiments, decoding_stages

PAPER_ORDER = ("glassbreak", "babycry", "gunshot")  # from easiest to hardest

Comparison = tuple[str, str, pd.DataFrame, pd.DataFrame]  # the claim, in words, and the worse and better runs


def comparisons(experiments: Experiments) -> Iterator[Comparison]:
    sweep, paper, baseline = experiments.all_contexts(), experiments.paper_contexts(), experiments.baseline()
    best = experiments.validated_contexts().groupby("event_class").context_frames.first()

    def at(label: str, context: int) -> pd.DataFrame:
        return sweep[(sweep.event_class == label) & (sweep.context_frames == context)]

    fewest, most = sweep.context_frames.min(), sweep.context_frames.max()
    for label in best.index:
        yield (
            "a",
            f"{label}: the shortest context ({fewest}) - the longest ({most})",
            at(label, fewest),
            at(label, most),
        )
    for (label, own), (other, theirs) in permutations(best.items(), 2):
        yield "b", f"{label}: {other}'s best ({theirs}) - its own ({own})", at(label, theirs), at(label, own)
    for decoding, runs in baseline.groupby("decoding"):
        yield "c", f"baseline, {decoding} - the paper's system", runs, paper
    five = dict(list(experiments.five_frames(decoding_stages).groupby("decoding")))
    yield "d", "context: 5 frames - the paper's contexts", five["+ fill (the paper)"], paper
    yield (
        "d",
        "decoding, at 5 frames: the baseline's - the paper's",
        five["baseline's decoding"],
        five["+ fill (the paper)"],
    )
    for easier, harder in pairwise(label for label in PAPER_ORDER if label in best):
        yield (
            "e",
            f"{harder} - {easier}",
            paper[paper.event_class == harder],
            paper[paper.event_class == easier],
        )


def claims(experiments: Experiments) -> Result:
    rows, used = [], []
    for claim, words, worse, better in comparisons(experiments):
        low, high = interval(experiments.resampled(worse) - experiments.resampled(better))
        verdict = "above zero" if low > 0 else "below zero" if high < 0 else "inconclusive"
        rows.append((claim, words, worse.error_rate.mean() - better.error_rate.mean(), low, high, verdict))
        used += [worse, better]
    table = pd.DataFrame(rows, columns=["claim", "comparison", "difference", "low", "high", "interval"])
    protocol = (
        f"test split; {dcase.event_protocol()}; paired 95 % bootstrap intervals over seeds, event sources and"
        " backgrounds; best contexts are validation's"
    )
    runs = pd.concat(used).drop_duplicates(["network", "decoding"])
    return Result("Wang & Li: the claims", protocol, table, runs)


if __name__ == "__main__":
    main(__file__, Experiments, claims)
