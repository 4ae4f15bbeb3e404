"""The smallest CNN of Espi et al.'s Table 2, trained for the paper's 500 epochs, and its learning curve."""

from functools import partial

import pandas as pd

from sed.cli.reproduce import Result, main
from sed.papers.espi2015.experiments import Experiments
from sed.training.curves import learning_curves


def long_run(experiments: Experiments) -> Result:
    cnn = experiments.long_run()
    history = cnn.trial.history
    title = f"Espi et al.: {len(history.epochs)} epochs of one CNN, whatever the budget cuts elsewhere"
    plot = partial(learning_curves, {"CNN, with the epoch that is kept": history})
    kept = cnn.filter_correlations()
    runs = experiments.runs([cnn]).assign(least_filter_correlation=min(kept), most_filter_correlation=max(kept))
    return Result(title, experiments.protocol, pd.DataFrame(history.epochs), runs, plot)


if __name__ == "__main__":
    main(__file__, Experiments, long_run)
