"""What the Python API does where the command line would parse an argument or print a message."""

import operator
import os
import warnings
from typing import Any

from bpe_cli.errors import BpeWarning
from bpe_cli.reporter import Reporter

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
INTEGERS = {"merges", "vocabulary_threshold", "seed", "num_workers"}
INTEGERS |= {"symbols", "vocab_size", "min_frequency", "max_length"}


def plain(options: dict[str, Any]) -> dict[str, Any]:
    """Turn NumPy's numbers and arrays into Python's, and refuse a fraction for an integer."""
    options = {
        name: getattr(value, "tolist", lambda v=value: v)() for name, value in options.items()
    }
    for name in INTEGERS & options.keys():
        options[name] = integer(name, options[name])
    return options


def integer(name: str, value: Any) -> int | None:
    try:
        return None if value is None else operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None


class Warner(Reporter):
    """It passes warnings and notes to the `warnings` module, as from the caller's own line."""

    def warn(self, message: str) -> None:
        warnings.warn(message, BpeWarning, skip_file_prefixes=(PACKAGE,))

    note = warn
