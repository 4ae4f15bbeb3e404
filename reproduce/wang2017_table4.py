"""Wang & Li's Table 4: error rate and F for every context size."""

from functools import partial
from pathlib import Path

import pandas as pd

from sed.cli.reproduce import Result, beside, main, published
from sed.papers.wang2017.experiments import PROTOCOL, Experiments, summarise
from sed.plots import figure
from sed.tables import printable


def table4(experiments: Experiments) -> Result:
    runs = experiments.all_contexts()
    paper = published(__file__).drop(columns="bold_in_paper")
    table = beside(summarise(runs, ["context_frames"], average=False), paper, ["context_frames", "event_class"])
    return Result(
        "Wang & Li, Table 4: context size",
        PROTOCOL,
        table,
        runs,
        partial(plot, table, experiments.corpus.name),
    )


def plot(table: pd.DataFrame, corpus_name: str, path: Path) -> None:
    with figure(path, 11, 3.6) as drawn:
        panels = drawn.subplots(1, table.event_class.nunique(), sharey=True, squeeze=False)[0]
        for panel, (label, rows) in zip(panels, table.groupby("event_class"), strict=True):
            ours = f"ours, on {printable(corpus_name)} (mean and sd over seeds)"
            panel.errorbar(rows.context_frames, rows.error_rate, rows.error_rate_sd.fillna(0), marker="o", label=ours)
            panel.plot(
                rows.context_frames,
                rows.paper_error_rate,
                "s--",
                color="grey",
                label="the paper, on its corpus",
            )
            panel.set(title=printable(label), xlabel="context (frames)")
        panels[0].set(ylabel="event error rate", ylim=(0, None))
        drawn.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)


if __name__ == "__main__":
    main(__file__, Experiments, table4)
