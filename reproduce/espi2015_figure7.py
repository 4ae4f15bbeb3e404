"""Espi et al.'s Figure 7: the CNNs' mean frame-score by patch length, filter count, filter shape and pooling."""

from pathlib import Path

import pandas as pd

from sed.cli.reproduce import Result, main
from sed.papers.espi2015.experiments import Experiments
from sed.plots import figure


def figure7(experiments: Experiments) -> Result:
    grid = experiments.budget.grid
    runs = experiments.runs(experiments.cnns(grid))
    factors = {
        "patch (frames)": [str(cnn.patch_frames) for cnn in grid],
        "filters": [str(cnn.filters) for cnn in grid],
        "filter shape": [f"{cnn.filter_size}x{cnn.filter_size}" for cnn in grid],
        "pooling (frequency x time)": [f"{cnn.pool_bins}x{cnn.pool_frames}" for cnn in grid],
    }
    scores = pd.DataFrame(factors | {"score": runs.frame_score_percent}).melt(
        "score", var_name="factor", value_name="level"
    )
    table = scores.groupby(["factor", "level"], as_index=False).score.agg(frame_score_percent="mean", networks="size")

    def plot(path: Path) -> None:
        with figure(path, 11, 3.4) as drawn:
            panels = drawn.subplots(1, len(factors), sharey=True)
            for panel, factor in zip(panels, factors, strict=True):
                means, each = table[table.factor == factor], scores[scores.factor == factor]
                panel.plot(means.level, means.frame_score_percent, "o-", label="mean")
                panel.plot(each.level, each.score, ".", color="grey", label="one CNN")
                panel.set(xlabel=factor)
            panels[0].set(ylabel="frame-score (%)")
            panels[0].legend()

    return Result("Espi et al., Figure 7: the CNN's settings", experiments.protocol, table, runs, plot)


if __name__ == "__main__":
    main(__file__, Experiments, figure7)
