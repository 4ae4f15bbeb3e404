"""The picture of a run's training."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.ticker import MaxNLocator

from sed.plots import figure
from sed.tables import printable
from sed.training.history import History


def learning_curves(histories: Mapping[str, History], path: Path) -> None:
    """Losses and the validation error by epoch, with each network's best epoch marked."""
    with figure(path, 11, 3.4) as drawn:
        panels = drawn.subplots(1, 3)
        for panel, measure in zip(panels, ("loss", "validation_loss", "validation_error"), strict=True):
            lines = []
            for history in histories.values():
                epochs, values = zip(*((e.epoch, getattr(e, measure)) for e in history.epochs), strict=True)
                lines += panel.plot(epochs, values, marker="o", markevery=[history.best().epoch - 1])
            panel.set(xlabel="epoch", title="training loss" if measure == "loss" else measure.replace("_", " "))
            panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        panels[0].legend(lines, [printable(name) for name in histories])
