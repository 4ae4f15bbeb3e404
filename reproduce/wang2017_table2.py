"""Wang & Li's Table 2: how long the events in the mixtures last."""

import pandas as pd

from sed.cli.reproduce import Result, beside, main, published
from sed.papers.wang2017.experiments import Experiments


def table2(experiments: Experiments) -> Result:
    events = pd.DataFrame(
        {"event_class": label, "subset": split, "duration_s": event.offset - event.onset}
        for label in experiments.corpus.labels
        for split in ("train", "test")
        for scene in experiments.scenes(split, label)
        for event in scene.events
    )
    keys = ["event_class", "subset"]
    durations = events.groupby(keys, sort=False).duration_s.agg(["mean", "max", "min", "median", "std"])
    table = beside(durations.add_suffix("_s").reset_index(), published(__file__), keys)
    return Result("Wang & Li, Table 2: event durations", "over each class's mixtures that hold an event", table)


if __name__ == "__main__":
    main(__file__, Experiments, table2)
