"""sedlite download"""

from argparse import Namespace

from sed.corpora.catalogue import CATALOGUE
from sed.corpora.download import download


def run(arguments: Namespace) -> None:
    download(CATALOGUE[arguments.name], arguments.folder)
