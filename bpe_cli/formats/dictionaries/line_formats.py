"""The dictionaries with a unit on each line: those of fairseq, eole, JoeyNMT and Marian."""

import re
from typing import Any

from bpe_cli.errors import BpeError, TextError, quoted
from bpe_cli.formats.dictionaries.numbering import BLANK, Numbering, by_name, checked_ids, numbered
from bpe_cli.formats.vocabulary import is_csv
from bpe_cli.model.model import Model
from bpe_cli.model.parts import END, PADDING, START, UNKNOWN, Controls

# The control tokens that each toolkit puts first.
FAIRSEQ = (START, PADDING, END, UNKNOWN)
EOLE = (UNKNOWN, BLANK, START, END)
JOEYNMT = (UNKNOWN, PADDING, START, END)
MARIAN = (END, UNKNOWN)

OVERWRITE = " #fairseq:overwrite"
FAIRSEQ_LINE = rf"([^ \n]+) -?[0-9]+(?:{OVERWRITE})?[ \t]*"
EOLE_LINE = r"([^ \n]+)\t[0-9]+ *"
YAML_FILLER = r"(?:---|\.\.\.|%.*)? *(?:#.*)?"
# Plain, in quotes with nothing to undo, or in any other quotes.
YAML_KEY = r"""(?:([^ \n"'#][^ \n]*)|"([^"\\\n]++)"|("(?:[^"\\\n]++|\\.)*+"|'(?:[^'\n]++|'')*+'))"""
YAML_LINE = rf"{YAML_KEY} *: +(-?[0-9]{{1,18}})(?:[ \t]+(?:#.*)?)?"
YAML_ESCAPE = r"\\(x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|U00(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4}|.)"
YAML_ESCAPES = dict(
    zip("0abt\tnvfre \"'/\\N_LP", "\0\a\b\t\t\n\v\f\r\x1b \"'/\\\x85\xa0\u2028\u2029", strict=True)
)


def read_line_dictionary(
    text: str, model: Model | None, toolkit: str | None
) -> tuple[Numbering, str]:
    """The first lines say whose it is, or else the `toolkit` does. Also return any note."""
    text = text.rstrip("\n")
    opening = [line for line in text[:4096].split("\n")[:8] if line.strip(" \t")]
    if not opening:
        raise BpeError("the dictionary is empty")
    is_eole = toolkit is not None and toolkit.startswith(("eole", "opennmt"))
    if is_yaml(opening):
        return _marian(text, model), ""
    if " " in opening[0].rstrip(" ") and not is_eole:
        note = "is numbered as fairseq would; for eole or OpenNMT-py, give --toolkit eole"
        return _fairseq(text, model), "" if toolkit or OVERWRITE in text else note
    if any(re.search("[ \t]-?[0-9]", line) for line in opening):
        pattern = EOLE_LINE.replace(r"\t", r"[ \t]") if is_eole else EOLE_LINE
        return eole_list(_entries(pattern, text, "a unit, a tab and a count"), model), ""
    return _bare_list(text, model, "eole" if is_eole else toolkit), ""


def is_yaml(lines: list[str]) -> bool:
    """`a: 5` could be fairseq's line for the unit `a:`, but most of the first lines could not."""
    entries = [line for line in lines if not re.fullmatch(rf"{YAML_FILLER}|\? .*", line)]
    return 2 * sum(bool(re.search(": +-?[0-9]", line)) for line in entries) > len(entries)


def _entries(pattern: str, text: str, expected: str, filler: str = "[ \t]*") -> list[Any]:
    entries = re.findall(f"(?m)^{pattern}$", text)
    if len(entries) <= text.count("\n"):
        is_good = re.compile(f"{pattern}|{filler}").fullmatch
        for line in re.finditer("(?m)^.*$", text):
            if not is_good(line[0]):
                raise TextError(f"found {quoted(line[0])}, expected {expected}", line.start())
    return entries


def _fairseq(text: str, model: Model | None) -> Numbering:
    units = _entries(FAIRSEQ_LINE, text, "a unit and a count, as fairseq has them")
    ids = dict(zip(units, range(4, len(units) + 4), strict=True))
    if len(ids) < len(units) or not ids.keys().isdisjoint(FAIRSEQ):
        seen = set(FAIRSEQ)
        for line in re.finditer("(?m)^([^ \n]+) .*", text):
            if line[1] in seen and OVERWRITE not in line[0]:
                raise TextError(f"fairseq has an id for {quoted(line[1])} already", line.start())
            seen.add(line[1])
    overwritten = {name: ids.pop(name) for name in FAIRSEQ if name in ids}  # these are then words
    others = by_name(ids, model)
    names = dict(enumerate(FAIRSEQ)) | dict(others.control_names)
    return Numbering({**others.ids, **overwritten}, Controls(1, 3, 0, 2), names)


def eole_list(units: list[str], model: Model | None) -> Numbering:
    listed = set(units)
    ids = numbered([control for control in EOLE if control not in listed] + units)
    return by_name(ids, model, EOLE)


def _bare_list(text: str, model: Model | None, toolkit: str | None) -> Numbering:
    units = _entries(r"([^ \n]+)", text, "one unit, as on the first line", filler="(?!)")
    if is_csv(text):
        raise BpeError("this looks like CSV; expected a dictionary as its toolkit saves it")
    listed = {*JOEYNMT, BLANK}.intersection(units)
    if toolkit is None:
        if tuple(units[:4]) == JOEYNMT or not listed:  # without any, eole numbers it alike
            toolkit = "joeynmt"
        elif listed.issuperset(EOLE):
            toolkit = "eole"
        elif tuple(units[:2]) == MARIAN and len(set(units)) == len(units):
            toolkit = "marian"
    if toolkit == "joeynmt":
        return by_name(numbered([*JOEYNMT, *units]), model)
    if toolkit == "eole":
        return eole_list(units, model)
    if toolkit == "marian":
        return by_name(numbered(units), model, MARIAN)
    raise BpeError(
        "JoeyNMT, eole and Marian would each number this list differently; "
        "say whose it is with --toolkit joeynmt, eole or marian"
    )


def _marian(text: str, model: Model | None) -> Numbering:
    if "\n: " in text:  # a long key has a line of its own
        text = re.sub(r"(?m)^\? (.*)\n:", "\n\\1:  ", text)
    entries = _entries(YAML_LINE, text, "a unit, a colon and an id", YAML_FILLER)
    try:
        units = [plain or simple or _unquoted(other) for plain, simple, other, _ in entries]
    except KeyError as error:
        escape = "\\" + error.args[0]
        raise BpeError(f"found {quoted(escape)}, which is no escape of YAML") from None
    numbers = [int(entry[-1]) for entry in entries]
    ids = dict(zip(units, numbers, strict=True))
    if len(ids) < len(units):  # of two ids for one unit, Marian takes the first
        ids.update(zip(reversed(units), reversed(numbers), strict=True))
    if re.search("[\ud800-\udfff]", "".join(units)):
        raise BpeError("a unit holds half of a surrogate pair, which is no character")
    numbering = by_name(checked_ids(ids), model, MARIAN)
    if None in (numbering.controls.end, numbering.controls.unknown):
        raise BpeError(f"it looks like Marian's YAML, but Marian needs ids for {END} and {UNKNOWN}")
    return numbering


def _unquoted(key: str) -> str:
    if key[0] == "'":
        return key[1:-1].replace("''", "'")
    return re.sub(YAML_ESCAPE, _unescaped, key[1:-1])


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else YAML_ESCAPES[escape[1]]
