"""Wang & Li's Table 3: how few training frames hold an event."""

import pandas as pd

from sed.cli.reproduce import Result, beside, main, published
from sed.events import frame_count, frame_span
from sed.papers.wang2017.experiments import Experiments


def table3(experiments: Experiments) -> Result:
    spectrum, rows = experiments.recipe.front_end, []
    for label in experiments.corpus.labels:
        positive = total = 0
        for scene in experiments.scenes("train", label):
            frames = range(frame_count(round(scene.duration_s * spectrum.sample_rate), spectrum.hop_samples))
            positive += sum(len(frames[frame_span(event, spectrum.hop_s)]) for event in scene.events)
            total += len(frames)
        share = 100 * positive / total
        rows.append({"event_class": label, "positive_percent": share, "negative_percent": 100 - share})
    table = beside(pd.DataFrame(rows), published(__file__), ["event_class"])
    return Result("Wang & Li, Table 3: positive and negative frames", "over each class's training mixtures", table)


if __name__ == "__main__":
    main(__file__, Experiments, table3)
