"""sedlite train"""

import logging
from argparse import Namespace

from sed.cli import common
from sed.training import runs

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    shortcuts = {"schedule.epochs": arguments.epochs, "seed": arguments.seed}
    changes = dict(arguments.set) | {name: value for name, value in shortcuts.items() if value is not None}
    finished = runs.train(arguments.recipe, common.location(arguments), arguments.out, changes)
    for member in finished.spectra:
        kept = finished.history(member).kept(finished.recipe.schedule)
        log.info("%s: kept epoch %d, validation error %.3f", member, kept.epoch, kept.validation_error)
    log.info("The run is in %s. Next: `sedlite evaluate` and `sedlite export`", arguments.out)
