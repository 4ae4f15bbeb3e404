"""Time each feature beside its peers, and print Markdown tables."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import alone, measure
from benchmarks.rows import ROWS, Peer, Row

MIN_AGREEMENT = 0.8  # int8 and float32 networks part on close calls
PARTS = [*ROWS, "commands", "limits", "listen"]
HEADER = "Work | Size | Command | Python | Cores | Peak | Peer | Whole process | Warm | Its peak | Same answers"


def made(root: Path, make: str, size: float) -> Path:
    folder = root / f"{make}_{size:g}"
    if not folder.exists():
        folder.mkdir()
        measure.elsewhere(f"benchmarks.inputs:{make}", folder, size)
    return folder


def lines(row: Row, root: Path, largest: bool) -> Iterator[list[str]]:
    """Ratios are the peer's time over ours. At ten times the usual size, sedlite runs alone."""
    before_s = 0.0
    for size in (row.small, row.usual, *[10 * row.usual] * largest):
        folder, ours, tenfold = made(root, row.make, size), f"benchmarks.ours:{row.function}", size > row.usual
        words = [word.format(folder) for word in (row.command or "").split()]
        command = measure.command(measure.SEDLITE, *words) if words else None
        call = None if command and tenfold else measure.call(ours, folder)
        timings = [command, call and call.warm]
        first = next(filter(None, timings))
        cells = [row.title, f"{size:,g} {row.unit}", *(f"{one.seconds:.3g} s" if one else "" for one in timings)]
        cells += [f"{first.cores:.1f}", f"{first.peak_mb:,.0f} MB"]
        if tenfold or not (row.peers and call):
            yield [*cells, f"growth {first.seconds / before_s:.1f}x" if tenfold else "", *[""] * 4]
        else:
            for peer in row.peers:
                yield cells + against(peer, row, root, size, command.seconds if command else call.whole_s, call)
                cells = [""] * len(cells)
        before_s = first.seconds


def against(peer: Peer, row: Row, root: Path, size: float, whole_s: float, ours: measure.Call) -> list[str]:
    own_size = min(size, peer.sample or size)
    folder = made(root, row.make, own_size)
    theirs = measure.call(f"benchmarks.peers.{peer.function}", folder)
    answer = ours.answer if own_size == size else measure.answer(f"benchmarks.ours:{row.function}", folder)
    agreement = measure.agreement(answer, theirs.answer)
    if agreement < MIN_AGREEMENT:
        raise RuntimeError(f"{row.title}: {peer.name} gives only {agreement:.0%} of our answers")
    warm_s = theirs.warm.seconds * size / own_size / peer.share
    ratios = (theirs.whole_s - theirs.warm.seconds + warm_s) / whole_s, warm_s / ours.warm.seconds
    name = peer.name + " (scaled)" * (own_size < size or peer.share < 1)
    return [name, *(f"{ratio:,.1f}x" for ratio in ratios), f"{theirs.warm.peak_mb:,.0f} MB", f"{agreement:.1%}"]


def show(header: str, rows: Iterator[list[str]]) -> None:
    print(f"\n| {header} |\n" + "|---" * (header.count("|") + 1) + "|")
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, help="default: all")
    parser.add_argument("--no-tenfold", action="store_true", help="leave out the largest inputs, which take 5 GB")
    arguments = parser.parse_args()
    chosen = arguments.only or PARTS
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        if rows := [ROWS[name] for name in chosen if name in ROWS]:
            measure.elsewhere("benchmarks.weights:write", root / "weights")
            show(HEADER, (cells for row in rows for cells in lines(row, root, not arguments.no_tenfold)))
        if "commands" in chosen:
            recordings = [made(root, "recording_16k", minutes) for minutes in (0.5, 60)]
            show("Command | Time | Peak", alone.commands(made(root, "corpus", 500), *recordings))
        if "limits" in chosen:
            show("Limit | On this machine", alone.limits(made(root, "recording_44k", 60)))
        if "listen" in chosen:
            show("Model | `listen`, of a core | A block in Python, median | Worst", alone.listening())


if __name__ == "__main__":
    main()
