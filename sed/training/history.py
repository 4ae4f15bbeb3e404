"""What happened in each epoch, and what follows from it: the best epoch, and when to stop."""

import csv
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sed.training.settings import Schedule

NETWORK_FILE = "network.keras"  # written last, so it marks a network as finished
HISTORY_FILE = "history.csv"


class Epoch(NamedTuple):
    epoch: int  # from 1
    updates: int
    loss: float
    validation_loss: float
    validation_error: float


@dataclass
class History:
    epochs: list[Epoch] = field(default_factory=list)

    @classmethod
    def from_csv(cls, text: str) -> "History":
        _, *rows = csv.reader(text.splitlines())
        return cls([Epoch(int(row[0]), int(row[1]), *map(float, row[2:])) for row in rows])

    @classmethod
    def read(cls, folder: Path) -> "History":
        return cls.from_csv((folder / HISTORY_FILE).read_text())

    def as_csv(self) -> str:
        return "".join(",".join(map(str, row)) + "\n" for row in [Epoch._fields, *self.epochs])

    def add(self, updates: int, loss: float, validation_loss: float, validation_error: float) -> None:
        self.epochs.append(Epoch(len(self.epochs) + 1, updates, loss, validation_loss, validation_error))

    def best(self, *, after: int = 0) -> Epoch:
        return min(self.epochs[after:], key=lambda epoch: (epoch.validation_error, epoch.validation_loss))

    def kept(self, schedule: Schedule) -> Epoch:
        return self.best() if schedule.keep == "best" else self.epochs[-1]

    def is_complete(self, schedule: Schedule) -> bool:
        if len(self.epochs) >= schedule.epochs:
            return True
        if schedule.patience is None or len(self.epochs) <= schedule.patience_after:
            return False
        return len(self.epochs) - self.best(after=schedule.patience_after).epoch >= schedule.patience
