"""sedlite mix"""

import logging
from argparse import Namespace

from sed import files, labels, recipes
from sed.cli import common
from sed.corpora.mixing import mixtures
from sed.corpora.writing import write_scenes
from sed.events import Table

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    given = {f"mixing.{arguments.split}": arguments.count, "mixing.seed": arguments.seed}
    mixing = recipes.override(recipes.wang2017.WANG2017, {k: v for k, v in given.items() if v is not None}).mixing
    files.protect(filter(None, [arguments.corpus, arguments.backgrounds]), [arguments.out])
    corpus = common.location(arguments).load()
    table: Table = {}
    for label in corpus.labels:
        scenes = mixtures(corpus, arguments.split, label, mixing, busy=arguments.busy)
        folder = arguments.out / files.safe_name(label)
        table |= write_scenes(scenes, folder, corpus.sample_rate)
        log.info("Wrote %d mixtures to %s, and their labels to %s.tsv", len(scenes), folder, folder)
    files.write(arguments.out / "all-labels.tsv", labels.render(table))
