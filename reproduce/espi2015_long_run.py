"""The smallest CNN of Espi et al.'s Table 2, trained for the paper's 500 epochs, and its learning curve."""

from functools import partial

import pandas as pd

from sed.cli.reproduce import Result, main
from sed.papers.espi2015.experiments import Cnn, Experiments
from sed.plots import learning_curves

CNN = Cnn(patch_frames=30, filter_size=9, filters=20, pool_bins=1, pool_frames=2)
# Long runs of frames share the most work, which is what lets one core finish in two hours.
LONG = {
    "schedule.epochs": 500,
    "schedule.learning_rate": 3e-4,
    "schedule.batch_frames": 3840,
    "schedule.run_frames": 60,
}


def long_run(experiments: Experiments) -> Result:
    [cnn] = experiments.cnns([CNN], LONG if experiments.budget_name == "laptop" else {})
    history = cnn.trial.history
    title = f"Espi et al.: {len(history.epochs)} epochs of one CNN, whatever the budget cuts elsewhere"
    plot = partial(learning_curves, {cnn.trial.name: history})
    return Result(title, experiments.protocol, pd.DataFrame(history.epochs), experiments.runs([cnn]), plot)


if __name__ == "__main__":
    main(__file__, Experiments, long_run)
