"""The settings of a model and its training. Each is an option of run.py."""

from collections.abc import Callable
from dataclasses import Field, dataclass, field, fields

import click

POSITIVE = click.IntRange(min=1)
SHARE = click.FloatRange(0, 1, max_open=True)


def setting(default: object, kind: click.ParamType, purpose: str) -> Field:
    return field(default=default, metadata={"type": kind, "help": purpose})


@dataclass(frozen=True)
class Settings:
    hidden_size: int = setting(512, POSITIVE, "Of the decoder and the embeddings.")
    input_feeding: bool = setting(True, click.BOOL, "Give the decoder what it last attended to.")
    layer_norm: bool = setting(True, click.BOOL, "Normalise embeddings, annotations and output.")
    share_embeddings: bool = setting(True, click.BOOL, "One vector for a unit in both languages.")
    mask_padding: bool = setting(True, click.BOOL, "If not, the encoder reads padding in training.")
    dropout: float = setting(0.3, SHARE, "In the network.")
    bpe_dropout: float = setting(0.1, SHARE, "For the system of that name.")
    label_smoothing: float = setting(0.1, SHARE, "The share of each label spread over all units.")
    batch_words: int = setting(3000, POSITIVE, "A batch holds the units of about this many words.")
    learning_rate: float = setting(0.002, click.FloatRange(0, min_open=True), "At its peak.")
    validate_every: int = setting(2, POSITIVE, "Epochs between scores on the development set.")
    patience: int = setting(4, POSITIVE, "Stop after this many scores in a row without a gain.")
    max_epochs: int = setting(500, POSITIVE, "Stop here even if the score is still rising.")
    precision: str = setting("fp32", click.Choice(["fp32", "bf16"]), "Of training.")
    seed: int = setting(1, POSITIVE, "Of the weights, the batches and both kinds of dropout.")


OPTIONS = {each.name.replace("_", "-"): each for each in fields(Settings)}


def settings_options(command: Callable) -> Callable:
    for name, each in reversed(OPTIONS.items()):
        command = click.option(f"--{name}", default=each.default, **each.metadata)(command)
    return command


def parse_setting(text: str) -> tuple[str, object]:
    """`hidden-size=256` gives `("hidden_size", 256)`."""
    name, _, value = text.partition("=")
    if name not in OPTIONS:
        raise ValueError(f"{name!r} is not one of {', '.join(OPTIONS)}")
    try:
        return OPTIONS[name].name, OPTIONS[name].metadata["type"].convert(value, None, None)
    except click.BadParameter as error:
        raise ValueError(f"{name}: {error.message}") from None
