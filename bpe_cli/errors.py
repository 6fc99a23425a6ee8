"""Everything that goes wrong through no fault of the program."""

from collections.abc import Callable, Sequence


class BpeError(ValueError):
    """Bad data, described in one line for the user."""


class UsageError(BpeError):
    """Options that are wrong, or make no sense together."""


class OptionError(UsageError):
    """An option that cannot be used here. Each interface spells the names in its own way."""

    def __init__(self, option: str, problem: str, other: str = "") -> None:
        super().__init__(option, problem, other)

    def message(self, spelled: Callable[[str], str]) -> str:
        option, problem, other = self.args
        return f"{spelled(option)} {problem} {spelled(other) if other else ''}".rstrip()

    def __str__(self) -> str:
        return self.message(str)


class TextError(BpeError):
    """Bad data at a byte offset. The code that knows the file turns the offset into a line."""

    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.offset = offset


class BpeWarning(UserWarning):
    """The Python API's form of what the command would print as a warning or a note."""


def same_record(offset: int, rewritten: bytes, given: bytes, record_end: int) -> int:
    """Take an offset in a rewritten text back to the start of its record in the text as given."""
    end = bytes([record_end])
    return len(given) - len(given.split(end, rewritten.count(end, 0, offset))[-1])


def printable(text: str) -> str:
    """Escape what a terminal would obey, or take for a line end, instead of showing it."""
    return text.translate(_CONTROL_ESCAPES)


_CONTROL_ESCAPES = {
    code: f"\\x{code:02x}" for code in [*range(9), *range(10, 32), *range(127, 160)]
}


def quoted(text: str | bytes) -> str:
    """Show a user's text in a message: on one line, and not too much of it."""
    most = 60
    shown = text[: 4 * most].decode(errors="replace") if isinstance(text, bytes) else text
    return repr(shown if len(shown) <= most else shown[:most] + "...")


def missing_field(field: str, fields: Sequence[str]) -> str:
    """The message for a record that lacks the field that was asked for."""
    most = 10
    listed = ", ".join([*map(quoted, fields[:most]), *["..."] * (len(fields) > most)])
    return f"there is no field {quoted(field)}" + (f", only {listed}" if fields else "")
