"""TensorFlow, LiteRT and TFLite Micro print from C++, past Python's `sys.stderr`."""

import faulthandler
import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager


def silence() -> None:
    """Drop their log lines for the rest of this process, but keep Python's messages and any crash report."""
    encoding = sys.stderr.encoding
    if sys.stderr is not sys.__stderr__ or os.environ.get("SEDLITE_DEBUG"):
        return
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, encoding=encoding, errors="backslashreplace")
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    faulthandler.enable(sys.stderr)


@contextmanager
def captured() -> Iterator[io.StringIO]:
    """Collect what they print to standard error. The text is there once the block has ended."""
    text, original = io.StringIO(), os.dup(2)
    with tempfile.TemporaryFile() as file:
        os.dup2(file.fileno(), 2)
        try:
            yield text
        finally:
            os.dup2(original, 2)
            os.close(original)
            file.seek(0)
            text.write(file.read().decode(errors="replace"))
