"""Wang & Li's Table 5: each class at its best context, as the paper chose it and as validation data choose it."""

import pandas as pd

from sed.cli.reproduce import Result, beside, main, published
from sed.papers.wang2017.experiments import PROTOCOL, Experiments, summarise


def table5(experiments: Experiments, *, paper_contexts_only: bool) -> Result:
    runs = experiments.paper_contexts().assign(contexts="the paper's")
    if not paper_contexts_only:
        runs = pd.concat([runs, experiments.validated_contexts().assign(contexts="chosen on validation")])
    table = summarise(runs, ["contexts"])
    frames = runs.groupby(["contexts", "event_class"]).context_frames.first().astype(str)
    table.insert(
        2,
        "context_frames",
        [frames.get(key, "") for key in zip(table.contexts, table.event_class, strict=True)],
    )
    return Result(
        "Wang & Li, Table 5: best contexts",
        PROTOCOL,
        beside(table, published(__file__), ["event_class"]),
        runs,
    )


if __name__ == "__main__":
    main(__file__, Experiments, table5, paper_contexts_only="skip validation's choice, which needs all of Table 4")
