"""Codes files: reading every dialect, and writing ours and fastBPE's."""

import contextlib
import itertools
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from typing import NamedTuple
lazy import hashlib

from bpe_cli.errors import BpeError, OptionError, TextError, quoted
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.formats.codes_lines import parse_merges
from bpe_cli.kernels.units.table import UnitTable
from bpe_cli.model.model import Model
from bpe_cli.model.normalizers import FORMS, UnicodeForm
from bpe_cli.model.parts import END_OF_WORD, SPACE_MARK, Controls
from bpe_cli.model.schemes import CHARS, GPT2, PAPER, RAW, SCHEMES
from bpe_cli.pipeline.spelling import compile_alphabet
from bpe_cli.reporter import Reporter
from bpe_cli.streams.blocks import Block, read_blocks
from bpe_cli.streams.inputs import Input
lazy from bpe_cli.formats.merges import merges_that_fire, refuse_glossary
lazy from bpe_cli.kernels.formats.raw_entries import (
    format_entries,
    has_fixed_entries,
    parse_entries,
)

MARK = END_OF_WORD.encode()
VERSION = b"#version:"
SPLIT_DIGITS = b"split-digits"

# These versions identify a scheme. A bare 0.2 does not, since other tools write it for any merges.
# A scheme that is not listed is named after the number, as in `0.2 gpt2` and `1.0 raw`.
VERSIONS = {b"0.2.0": CHARS, b"0.1": PAPER, b"0.1.0": PAPER}
USUAL_HEADERS = {CHARS.scheme: b"#version: 0.2\n", PAPER.scheme: b""}  # those of subword-nmt

GPT2_MERGES = 456_304, "ac33235097fe06d4a8fff0feac994644809e6eb6ab70669e1e9fd40ae032428e"
MANY_MERGES = 200  # so many never lack a word's end by chance


class _Dialect(NamedTuple):
    declared: Model | None  # the scheme, if the first line leaves no doubt
    has_header: bool = True
    with_counts: bool = False


def lists_units(model: Model) -> bool:
    """Whether its codes have a line for every id, and not only for the merges."""
    return model.alphabet.byte_fallback


def fits_codes(model: Model) -> bool:
    """Whether codes can hold the model. They have no pattern, so it must have none or GPT-2's."""
    is_gpt2 = model.splitter == GPT2.splitter and not model.normalizer
    return is_gpt2 or not model.alphabet.bytewise


def _version(model: Model) -> bytes:
    scheme = GPT2.scheme if model.alphabet.bytewise else model.scheme
    listed = (version for version, preset in VERSIONS.items() if preset.scheme == scheme)
    number = b"1.0 " if lists_units(model) else b"0.2 "
    return next(listed, number + scheme.encode())


def codes_file(model: Model) -> bytes:
    """Write the scheme's usual header, or an explicit one where that would be misread."""
    if lists_units(model):
        settings = [SPLIT_DIGITS] * model.learning.split_digits
        settings += [form.name.encode() for form in model.normalizer if type(form) is UnicodeForm]
        header = b" ".join([VERSION, _version(model), *settings])
        return header + b"\n" + format_entries(model.units)
    lines = model.units.merge_lines()
    if model.scheme in USUAL_HEADERS:
        usual = USUAL_HEADERS[model.scheme] + lines
        with contextlib.suppress(BpeError):
            dialect, _ = _read_first_line(Buffer(usual.partition(b"\n")[0]))
            is_recognised = dialect and _recognise(dialect, lines).scheme == model.scheme
            if is_recognised and not usual.startswith(BOM_UTF8):
                return usual
    return b"%s %s\n%s" % (VERSION, _version(model), lines)


def fastbpe_codes(model: Model) -> bytes:
    """fastBPE demands a count in a third column but never uses it, and codes have none."""
    refuse_glossary(model, "fastBPE")
    if model.alphabet != CHARS.alphabet:
        raise BpeError(f"fastBPE cannot express codes of the {model.scheme} scheme")
    merges = merges_that_fire(model)
    spelled: set[str] = set()
    for left, right in merges:
        if left + right in spelled:
            raise BpeError(
                f"fastBPE cannot express two merges that both make {quoted(left + right)}"
            )
        spelled.add(left + right)
    return "".join(f"{left} {right} 0\n" for left, right in merges).encode()


def read_codes(source: Input, preset: Model | None, reporter: Reporter) -> Model:
    """`preset` overrides what merges seem to be. Codes that list their units leave no doubt."""
    blocks = read_blocks([source], inner_boms=True)
    for block in blocks:
        with block.locating_errors():
            dialect, start = _read_first_line(block.text)
        if dialect is None:
            continue
        body = itertools.chain([(block, start)], ((later, 0) for later in blocks))
        listed = dialect.declared if dialect.declared and lists_units(dialect.declared) else None
        if preset and (preset.scheme != listed.scheme if listed else lists_units(preset)):
            raise OptionError("scheme", f"{preset.scheme} does not fit the codes in {source.name}")
        if listed is not None:
            return _read_entries(body, listed)
        lines = _read_merges(body, dialect)
        try:
            model = _checked(preset or _recognise(dialect, lines), dialect, lines)
        except BpeError as error:
            raise BpeError(f"{source.name}: {error}") from None
        is_sure = preset or dialect.declared or not model.alphabet.ends_words
        if not is_sure and model.units.merge_count >= MANY_MERGES and MARK not in lines:
            reporter.warn(
                f"{source.name} is read as {model.scheme} codes, but none of its merges has "
                f"{END_OF_WORD}; if it is a byte-level model's, give --scheme gpt2"
            )
        return model
    raise BpeError(f"{source.name}: the codes file is empty; did learning fail?")


def with_entries(model: Model, entries: Iterable[bytes]) -> Model:
    """Add entries, such as `merge a b`, to codes that list their units. They take the next ids."""
    units = model.units.copy()
    lines = b"".join([b"%d %s\n" % entry for entry in enumerate(entries, len(units))])
    parse_entries(Buffer(lines), 0, units)
    return _listing(model, units)


def _listing(preset: Model, units: UnitTable) -> Model:
    return preset._replace(units=units, controls=Controls(0, 1, 2, 3), ids_from="the codes")


def _read_entries(body: Iterator[tuple[Block, int]], preset: Model) -> Model:
    units = None
    for block, start in body:
        units = units or UnitTable(block.text.size // 16)
        with block.locating_errors():
            parse_entries(block.text, start, units)
    if units is None or not has_fixed_entries(units):
        with block.locating_errors():
            raise TextError(
                "the codes end before every printable ASCII character has an id; were they cut?",
                block.text.size - 1,
            )
    return _listing(preset, units)


def _read_merges(body: Iterator[tuple[Block, int]], dialect: _Dialect) -> bytes:
    parts = []
    for block, start in body:
        with block.locating_errors():
            parts.append(parse_merges(block.text, start, dialect.with_counts))
    return _without_boms(b"".join(parts))


def _checked(preset: Model, dialect: _Dialect, lines: bytes) -> Model:
    is_first = compile_alphabet(preset).is_first_symbol
    each_line = (match[0] for match in re.finditer(rb"[^\n]+", lines))
    if lines and not any(all(map(is_first, line.split(b" "))) for line in each_line):
        raise BpeError(
            "none of its merges could ever apply, since none joins two characters; "
            f"these are not codes of the {preset.scheme} scheme"
        )
    if preset.splitter == GPT2.splitter and dialect.declared is not GPT2:
        _refuse_other_pattern(lines[GPT2_MERGES[0] :] if _starts_as_gpt2(lines) else lines)
    return preset.with_merges(lines)


def _without_boms(lines: bytes) -> bytes:
    """Drop a mark that starts a line, unless it is a letter of a symbol that these codes make."""
    if b"\n" + BOM_UTF8 not in lines:
        return lines
    made = {BOM_UTF8, *lines.replace(b" ", b"").split(b"\n")}
    return re.sub(
        rb"(?m)^(?:\xef\xbb\xbf)+([^ ]*)", lambda left: left[0 if left[0] in made else 1], lines
    )


def _read_first_line(text: Buffer) -> tuple[_Dialect | None, int]:
    """Return the dialect, unless the text is all blank, and the offset where the merges begin."""
    with text.view(0, text.size) as view:
        match = re.search(rb"[^ \r\n](?:[^\r\n]|\r(?=</w> | \d))*", view)
        if match is None:
            return None, 0
        line, (start, end) = match[0].rstrip(b" "), match.span()
    _, has_version, version = line.partition(VERSION)  # CLIP's file has its own name in front
    if not has_version:
        for pattern, description in [
            (rb"v\d;.*;", "these codes are in OpenNMT's own format, which bpe does not read"),
            (rb"[^ ]+\t\d+$", "this looks like a vocabulary file, not like codes"),
            (
                rb"\d+ (control|byte|term|char|merge) \D",
                "these look like raw codes that have lost their beginning",
            ),
        ]:
            if re.match(pattern, line):
                raise TextError(description, start)
        return _Dialect(None, False, bool(re.fullmatch(rb"[^ ]+ +[^ ]+ +\d+", line))), 0

    words = version.split()
    if words[:2] == [b"0.2", b"byte"]:
        raise TextError(
            "byte-level codes from unreleased subword-nmt are not supported; "
            "learn them again, with --scheme gpt2 for bytes",
            start,
        )
    named = {_version(each): each for each in SCHEMES.values() if fits_codes(each)}
    versions = {b"0.2": None, **VERSIONS, **named}
    for name in (b" ".join(words[:2]), b" ".join(words[:1])):  # a comment may follow
        if name in versions:
            declared = versions[name]
            if declared is None or not lists_units(declared):
                return _Dialect(declared), end
            if declared := _with_settings(declared, words[2:]):
                return _Dialect(declared), end
    raise TextError(
        f"found {quoted(line)}, expected version 0.1, 0.2 or {_version(RAW).decode()}; "
        "is it from a newer release?",
        start,
    )


def _with_settings(preset: Model, settings: list[bytes]) -> Model | None:
    """Return None if any is unknown. A header that has settings has no comment."""
    if settings[:1] == [SPLIT_DIGITS]:
        preset = preset._replace(learning=preset.learning._replace(split_digits=True))
        settings = settings[1:]
    if len(settings) == 1 and settings[0].decode(errors="replace") in FORMS:
        return preset._replace(normalizer=(UnicodeForm(settings[0].decode()),))
    return None if settings else preset


def _recognise(dialect: _Dialect, lines: bytes) -> Model:
    """Merges alone do not say how their text was split, so those of other models are refused."""
    if dialect.with_counts or dialect.declared:
        return dialect.declared or CHARS
    heading = re.match(rb"\w{2,} \w+\n", lines)  # such as `word count`, which is no first merge
    rest = lines[heading.end() :] if heading else lines
    if not dialect.has_header and re.search(rb" \d*[^\d\n]", rest) is None:
        raise BpeError("this looks like a vocabulary file, not like codes")
    mark = lines.find(MARK)
    if mark < 0 and _starts_a_symbol("Ġ", lines):
        if _starts_as_gpt2(lines):
            return GPT2
        raise BpeError(
            "these are a byte-level model's merges, which do not say how text is split; give the "
            "model's tokenizer.json, or --scheme gpt2 if you know that it splits as GPT-2 does"
        )
    if mark < 0 and _starts_a_symbol(SPACE_MARK, lines):
        raise BpeError(
            "these are a SentencePiece-style model's merges, which do not say how text is split; "
            f"give its tokenizer.json or its .model, or --scheme chars if {SPACE_MARK} is a letter"
        )
    is_paper = not dialect.has_header and (mark < 0 or lines[mark - 1 : mark] == b" ")
    return PAPER if is_paper else CHARS


def _starts_a_symbol(mark: str, lines: bytes) -> bool:
    start = mark.encode()
    return lines.startswith(start) or b"\n" + start in lines or b" " + start in lines


def _starts_as_gpt2(lines: bytes) -> bool:
    length, digest = GPT2_MERGES
    return len(lines) >= length and hashlib.sha256(lines[:length]).hexdigest() == digest


def _refuse_other_pattern(lines: bytes) -> None:
    """Look for a merge across a place where GPT-2's pattern always cuts, between ASCII bytes."""
    letter, digit, sign, blank = "[A-Za-z]", "[0-9]", r"[!-/:-@\[-`{-~]", "[ĠĊĉč]"
    crossings = [
        rf"(?<={letter}) (?:{digit}|{sign}|{blank})",
        rf"(?<={digit}) (?:{letter}|{sign}|{blank})",
        rf"(?<={sign}) (?:{digit}|{blank})",
        # Whisper splits as GPT-2 does, but was trained with contractions in capitals too.
        rf"(?<={sign})(?<!^') {letter}|(?<=^') (?!(?i:[stmdrvl]|[rv]e|ll)$){letter}",
        rf"(?<={blank})(?<!^Ġ) [!-~]",
    ]
    text = lines.decode()
    if found := re.search("(?m)(?= )(?:" + "|".join(crossings) + ")", text):
        merge = text[text.rfind("\n", 0, found.start()) + 1 : text.find("\n", found.start())]
        raise BpeError(
            f"GPT-2's pattern could never have produced the merge {quoted(merge)}, so this model "
            "splits text in another way; give its tokenizer.json"
        )
