"""What inputs and outputs have in common: their names, and their compression."""

import contextlib
import os
from collections.abc import Iterator
from typing import BinaryIO, Literal

STANDARD_STREAM = "-"
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")


def compression_of(path: str) -> str | None:
    suffix = os.path.splitext(path)[1]
    return suffix[1:] if suffix in COMPRESSIONS else None


def through_compression(file: BinaryIO, mode: Literal["rb", "wb"], compression: str) -> BinaryIO:
    from xopen import xopen  # slow to import

    # With helper processes, xopen can take a truncated file for a whole one.
    return xopen(file, mode, threads=0, format=compression)


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Put the user's name for a file on any OSError."""
    try:
        yield
    except OSError as error:
        if error.errno is not None:
            error.filename, error.filename2 = name, None
        raise
