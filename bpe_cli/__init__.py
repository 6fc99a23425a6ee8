"""Byte-pair encoding for machine-translation corpora. See docs/guide/python.md."""

from typing import TYPE_CHECKING

from bpe_cli.errors import BpeError, BpeWarning

if TYPE_CHECKING:
    from bpe_cli.api.subword_nmt import BPE, decode, learn_bpe, read_vocabulary
    from bpe_cli.api.tokenizer import Tokenizer
    from bpe_cli.api.training import learn

__all__ = [
    "BPE",
    "BpeError",
    "BpeWarning",
    "Tokenizer",
    "decode",
    "learn",
    "learn_bpe",
    "read_vocabulary",
]
__version__ = "0.3.0.dev0"


def __getattr__(name: str) -> object:
    """Import the API on first use, so that each command loads only the kernels it needs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import importlib

    module = {"Tokenizer": "tokenizer", "learn": "training"}.get(name, "subword_nmt")
    try:
        return getattr(importlib.import_module(f"bpe_cli.api.{module}"), name)
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith("cython"):
            raise
        raise ImportError(
            f"{__path__[0]} is the source of bpe_cli, with kernels that are not compiled; run "
            "Python in another folder or with -P, or install with `pip install -e .`"
        ) from None
