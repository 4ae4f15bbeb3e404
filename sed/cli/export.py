"""sedlite export"""

import logging
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from sed.errors import InputError
from sed.training.runs import Run

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    if arguments.out.suffix != ".tflite":  # so that it cannot be one of the run's or the corpus's own files
        raise InputError(f"{arguments.out}: the model file's name must end in .tflite")
    if arguments.per_tensor and not arguments.int8:
        raise InputError("--per-tensor needs --int8")
    finished = Run(arguments.run, false_alarms_per_hour=arguments.false_alarms)
    location = finished.manifest.corpus
    if arguments.corpus:
        location = replace(location, root=str(arguments.corpus))
    corpus = location.load() if arguments.corpus or Path(location.root).is_dir() else None
    if corpus is None and not arguments.int8:
        log.warning("%s is gone, so the file is checked on synthetic sound only; see --corpus", location.root)

    from sed.tflite.export import export

    options = {
        "int8": arguments.int8,
        "per_tensor": arguments.per_tensor,
        "c_source_folder": arguments.c_source,
    }
    print(export(finished, arguments.out, corpus, **options))
    log.info("Wrote %s", arguments.out)
