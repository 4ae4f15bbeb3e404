"""Label files <-> events: DCASE tables, sed_eval lists, Audacity labels, Raven selection tables and JSON."""

from sed.labels.reading import UNNAMED, read
from sed.labels.writing import FORMATS, ONE_RECORDING_FORMATS, render

__all__ = ["FORMATS", "ONE_RECORDING_FORMATS", "UNNAMED", "read", "render"]
