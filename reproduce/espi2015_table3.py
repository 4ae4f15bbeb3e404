"""Espi et al.'s Table 3: each class's frame-score at each resolution, for DNNs on 20-frame patches."""

import numpy as np
import pandas as pd

from sed.cli.reproduce import Result, beside, main, published
from sed.papers.espi2015.experiments import Experiments

CHIL_CODES = {"applause": "ap", "cough": "co", "doorslam": "ds", "keys": "kj", "knock": "kn"}
CHIL_CODES |= {"keyboard": "kt", "laughter": "la", "phone": "pr", "pageturn": "pw", "footsteps": "st"}


def table3(experiments: Experiments) -> Result:
    dnns, labels = experiments.dnns(20), experiments.corpus.labels
    table = pd.DataFrame({"event_class": [*labels, "all"]})
    for dnn in dnns:
        scores = experiments.score([dnn])
        table[f"frame_score_percent_{dnn.trial.member}"] = 100 * np.array(
            [*scores.class_frame_scores, scores.frame_score]
        )
    picks = np.argmax([dnn.outcome.tuned.class_f for dnn in dnns], axis=0)
    table["validation_picks"] = [dnns[pick].trial.member for pick in picks] + [""]
    table["event"] = [CHIL_CODES.get(label, label) for label in table.event_class]
    table = beside(table, published(__file__), ["event"]).drop(columns="event")
    return Result("Espi et al., Table 3: resolution by class", experiments.protocol, table, experiments.runs(dnns))


if __name__ == "__main__":
    main(__file__, Experiments, table3)
