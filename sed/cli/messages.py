"""Progress, notes and errors: one line each, on standard error."""

import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sed import native_output
from sed.errors import InputError
from sed.tables import printable

log = logging.getLogger("sed")

_EXTRAS = {"tensorflow": "train", "keras": "train", "sounddevice": "live", "distributed": "cluster"}


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "note: ", logging.ERROR: "error: "}.get(record.levelno, "")
        # Looked up at each call: a progress bar replaces `sys.stderr` to keep lines above itself.
        sys.stderr.write(prefix + printable(record.getMessage()) + "\n")


@contextmanager
def reporting_errors(extra: str = "train") -> Iterator[None]:
    """Turn what users can mend into one line and a non-zero exit. `extra` is what the command needs installed."""
    native_output.silence()
    if isinstance(sys.stdout, io.TextIOWrapper):  # results are label files: UTF-8 whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log.handlers, log.propagate = [_Handler()], False
    log.setLevel(logging.INFO)
    logging.getLogger("tensorflow").addFilter(_is_error)
    logging.getLogger("absl").addFilter(_is_error)
    try:
        yield
        return
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except InputError as error:
        log.error("%s", error)
    except ModuleNotFoundError as error:
        needed = _EXTRAS.get(error.name or "", extra)
        log.error("%s is not installed; this needs: pip install 'sedlite[%s]'", error.name, needed)
    except OSError as error:
        log.error("%s%s", f"{error.filename}: " if error.filename else "", error.strerror or error)
    sys.exit(1)


def _is_error(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR
