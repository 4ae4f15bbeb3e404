"""What the scripts in reproduce/ share: their arguments, and how a result is printed and kept."""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sed.cli import arguments as options
from sed.cli import common
from sed.cli.messages import reporting_errors

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    title: str
    protocol: str
    table: "pd.DataFrame"
    runs: "pd.DataFrame | None" = None  # one row per network, kept beside the table
    plot: Callable[[Path], None] | None = None


def published(script: str, name: str | None = None) -> "pd.DataFrame":
    """The paper's own table, from `published/` beside the script."""
    import pandas as pd

    return pd.read_csv(Path(script).parent / "published" / f"{name or Path(script).stem}.csv")


def beside(ours: "pd.DataFrame", theirs: "pd.DataFrame", on: list[str]) -> "pd.DataFrame":
    """Our table, with the paper's figures in further columns."""
    renamed = theirs.rename(columns=lambda column: column if column in on else f"paper_{column}")
    return ours.merge(renamed, how="left", on=on)


def main(
    script: str,
    experiments_type: Callable[..., Any],
    compute: Callable[..., Result],
    folders: dict[str, str] | None = None,
    **flags: str,
) -> None:
    """Parse the command line, call `compute` with the paper's `Experiments`, and print and write its result.

    `folders` and `flags` are the script's own options, with their help. They are passed to `compute` by name.
    """
    parser = options.Parser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", help="default: toy sounds")
    parser.add_argument("--budget", choices=("smoke", "laptop", "paper"), default="laptop", help="default: laptop")
    parser.add_argument("--jobs", type=options.positive(int), default=1, metavar="N", help="train N networks at a time")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="train on the workers of this Dask scheduler")
    parser.add_argument("--out", type=Path, default=Path("runs/results"), metavar="DIR", help="default: %(default)s")
    for flag, text in flags.items():
        parser.add_argument(f"--{flag.replace('_', '-')}", action="store_true", help=text)
    for name, text in (folders or {}).items():
        parser.add_argument(f"--{name}", type=Path, metavar="DIR", help=text)
    options.add_corpus_options(parser)
    arguments = parser.parse_args()
    with reporting_errors():
        from sed import cache
        from sed.corpora import toy
        from sed.training.sweep import Workers

        if arguments.corpus is None:
            log.warning("no corpus was given, so these figures are for toy sounds")
            arguments.corpus = toy.write(cache.entry("toy", toy.SIZES) / "toy")
        arguments.out.mkdir(parents=True, exist_ok=True)  # an unusable folder should not wait for the training
        corpus = common.location(arguments).load()
        experiments = experiments_type(corpus, arguments.budget, Workers(arguments.jobs, arguments.scheduler))
        result = compute(experiments, **{name: getattr(arguments, name) for name in flags | (folders or {})})
        _report(result, experiments, arguments.out / Path(script).stem)


def _report(result: Result, experiments: Any, stem: Path) -> None:
    from sed import files, provenance, tables

    facts = {
        "Corpus": f"{experiments.corpus.name} (fingerprint {experiments.corpus.fingerprint}). Only the columns named"
        " paper hold the paper's figures, which are for its own corpus",
        "Protocol": result.protocol,
        "Budget": f"{experiments.budget_name}: {experiments.budget.description}",
    }
    if result.runs is not None:
        networks = result.runs.drop_duplicates("network")
        facts["Seeds"] = ", ".join(map(str, sorted(set(networks.seed))))
        facts["Updates"] = (
            f"{networks.updates.min():,} to {networks.updates.max():,} for each of {len(networks)} networks"
        )
        runs = result.runs.drop(columns=["network", "errors"], errors="ignore")
        files.write(stem.with_name(f"{stem.name}_runs.csv"), tables.as_csv(runs))
    facts |= {"Versions": provenance.versions(), "Machine": provenance.machine()}

    listed = "".join(f"- {name}: {tables.markdown_text(fact)}\n" for name, fact in facts.items())
    picture = f"\n![{result.title}]({stem.name}.png)\n" if result.plot else ""
    files.write(stem.with_suffix(".csv"), tables.as_csv(result.table))
    files.write(
        stem.with_suffix(".md"),
        f"# {result.title}\n\n{listed}{picture}\n{tables.as_markdown(result.table)}\n",
    )
    if result.plot:
        result.plot(stem.with_suffix(".png"))
    print(result.title, *(f"{name}: {tables.printable(fact)}" for name, fact in facts.items()), sep="\n")
    print(f"\n{tables.as_text(result.table)}")
    log.info("Wrote %s.csv and .md", stem)
