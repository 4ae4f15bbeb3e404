"""Espi et al.'s Figures 4 to 6: ten learnt 5 x 5 filters, and their responses to a phone ring and to applause."""

from pathlib import Path

import numpy as np
import pandas as pd

from sed.cli.reproduce import Result, main
from sed.papers.espi2015.experiments import Cnn, Experiments
from sed.plots import figure
from sed.tables import printable


def figures(experiments: Experiments) -> Result:
    from sed.training.frontend import FrontEnd

    [cnn] = experiments.cnns([Cnn(patch_frames=30, filter_size=5, filters=10, pool_bins=1, pool_frames=1)])
    recipe, (normalise, _, convolution, *_) = cnn.trial.recipe, cnn.trial.network().layers
    filters = np.moveaxis(convolution.kernel.numpy()[:, :, 0], -1, 0)

    rows = {"filter": [None, *filters]}  # each picture is (time, frequency)
    for label, samples in experiments.examples("phone", "applause").items():
        power = normalise(FrontEnd(recipe.front_end)(samples[None])).numpy()[0]
        first = max(power.mean(axis=1).argmax() - recipe.patch_frames // 2, 0)
        patch = power[first : first + recipe.patch_frames]
        rows[label] = [patch, *np.moveaxis(convolution(patch[None, ..., None]).numpy()[0], -1, 0)]

    def plot(path: Path) -> None:
        with figure(path, 12, 6.5) as drawn:
            grid = drawn.subplots(len(rows), len(filters) + 1, height_ratios=[1] + [2.5] * (len(rows) - 1))
            for panels, (name, pictures) in zip(grid, rows.items(), strict=True):
                for number, (panel, picture) in enumerate(zip(panels, pictures, strict=True)):
                    panel.set_axis_off()
                    if picture is not None:
                        panel.imshow(picture.T, origin="lower", aspect="auto", cmap="coolwarm" if number else "magma")
                        panel.set_title(f"{number}" if number else printable(name))
            drawn.supxlabel(
                "Top: the filters. Below: a patch and each filter's response. Time runs right, frequency up."
            )

    kept = cnn.filter_correlations()
    table = pd.DataFrame({"filter": range(1, len(kept) + 1), "correlation_with_its_start": kept})
    return Result(
        "Espi et al., Figures 4 to 6: the filters", experiments.protocol, table, experiments.runs([cnn]), plot
    )


if __name__ == "__main__":
    main(__file__, Experiments, figures)
