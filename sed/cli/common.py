"""Arguments that several commands share -> the library's objects."""

from argparse import Namespace
from typing import TYPE_CHECKING

from sed.detector import Detector

if TYPE_CHECKING:
    from sed.corpora.loading import Location


def detector(arguments: Namespace) -> Detector:
    classes = None if arguments.classes is None else [label.strip() for label in arguments.classes.split(",")]
    return Detector(arguments.model, classes=classes, false_alarms_per_hour=arguments.false_alarms)


def location(arguments: Namespace) -> "Location":
    from sed.corpora.loading import Location

    backgrounds, speech = (path and str(path.absolute()) for path in (arguments.backgrounds, arguments.speech))
    options = (arguments.channel, arguments.evaluation_set, arguments.unpatched)
    return Location(str(arguments.corpus.absolute()), backgrounds, speech, *options)
