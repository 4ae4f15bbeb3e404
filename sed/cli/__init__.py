"""The `sedlite` command: argument parsing and printing only. Each command's module is imported when it is run."""

import sys
from collections.abc import Sequence
from importlib import import_module

from sed.cli.arguments import parser
from sed.cli.messages import reporting_errors


def main(argv: Sequence[str] | None = None) -> None:
    arguments = parser().parse_args(argv)
    with reporting_errors(arguments.extra):
        status = import_module(f"sed.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
    sys.exit(status)
