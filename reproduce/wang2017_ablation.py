"""What context and each decoding stage are worth: the same networks and budget, decoded in seven ways."""

import pandas as pd

from sed.cli.reproduce import Result, main
from sed.papers.wang2017.experiments import PROTOCOL, Experiments, decoding_stages, summarise


def ablation(experiments: Experiments) -> Result:
    runs = pd.concat(
        [
            experiments.five_frames(decoding_stages).assign(contexts="5 frames"),
            experiments.paper_contexts(decoding_stages).assign(contexts="the paper's"),
        ]
    )
    protocol = f"{PROTOCOL}. Each network's epoch was chosen under the paper's decoding"
    return Result("Wang & Li: context against decoding", protocol, summarise(runs, ["contexts", "decoding"]), runs)


if __name__ == "__main__":
    main(__file__, Experiments, ablation)
