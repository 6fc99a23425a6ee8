"""The start and end tokens that `--bos` and `--eos` put around each record."""

from typing import Literal, NamedTuple

from bpe_cli.errors import OptionError, UsageError, quoted
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.scan.scanner import Scanner
from bpe_cli.kernels.units.table import Kind
from bpe_cli.model.model import Model
from bpe_cli.streams.blocks import Block
lazy from bpe_cli.pipeline.spelling import written_rows

Choice = str | Literal[True] | None  # a token's name, True for the model's own, or None for none


class Token(NamedTuple):
    """The default is no token."""

    name: str = ""
    id: int = -1

    def written(self, as_id: bool) -> Buffer:
        return Buffer((str(self.id) if as_id and self.name else self.name).encode())


class Delimiters(NamedTuple):
    start: Token = Token()
    end: Token = Token()

    @classmethod
    def of(cls, model: Model, bos: Choice, eos: Choice) -> Delimiters:
        controls = model.controls
        return cls(
            _token(model, "bos", bos, controls.start), _token(model, "eos", eos, controls.end)
        )

    @classmethod
    def in_token_files(cls, model: Model, bos: Choice, eos: Choice) -> Delimiters:
        """There, every record has an end token."""
        if not model.has_ids:
            raise UsageError(
                f"token files hold ids, and {model.scheme} codes have none; "
                "give a dictionary with --ids"
            )
        if eos is None and model.controls.end is None:
            raise UsageError(
                f"each record of a token file has an end token, and {model.ids_from} names none; "
                "give it with --eos"
            )
        return cls.of(model, bos, True if eos is None else eos)

    @property
    def tokens(self) -> int:
        """How many each record gains."""
        return bool(self.start.name) + bool(self.end.name)

    def within(self, block: Block) -> Delimiters:
        """A document in several parts gets each token only once."""
        return Delimiters(
            self.start if block.starts_record else Token(),
            self.end if block.ends_record else Token(),
        )


NO_DELIMITERS = Delimiters()


def _token(model: Model, option: str, choice: Choice, own_id: int | None) -> Token:
    if choice is None:
        return Token()
    if choice is True and own_id is None:
        raise OptionError(option, "needs a token's name, since the model names none of its own")
    if choice is not True and not (choice and Scanner().is_within_word(choice)):
        raise OptionError(option, f"must be one token, not {quoted(choice)}")
    if choice is not True and not model.has_ids:
        return Token(choice)

    def find(rows: list[tuple[str, int, int]]) -> Token | None:
        tokens = (Token(name, number) for name, number, _ in rows if number >= 0)
        return next(
            (t for t in tokens if (t.id == own_id if choice is True else t.name == choice)), None
        )

    # The controls are few, and listing all the units would slow the start down.
    if token := find(model.units.rows(Kind.control)) or find(written_rows(model)):
        return token
    raise OptionError(option, f"names {quoted(str(choice))}, which has no id in {model.ids_from}")
