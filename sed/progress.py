"""The console for messages, and progress bars on it. Results go to standard output instead."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


@contextmanager
def progress_bar(description: str, *, total: float, completed: float = 0) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances the bar. It is drawn only on a terminal, and only if `sed` logs its progress."""
    hidden = not (console.is_terminal and logging.getLogger("sed").isEnabledFor(logging.INFO))
    with Progress(console=console, transient=True, disable=hidden, redirect_stdout=False) as progress:
        task = progress.add_task(escape(description), total=total, completed=int(completed))
        yield lambda amount: progress.advance(task, amount)
