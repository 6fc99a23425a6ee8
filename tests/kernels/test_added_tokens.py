"""Added tokens, against tokenizers."""

from functools import partial

import pytest
from normalizing import by_tokenizers, check_records, compiled, mark, rewrite, seeded, some_text

from bpe_cli.errors import TextError
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.model.added_tokens import AddedToken
from bpe_cli.model.normalizers import Spaces, UnicodeForm
from bpe_cli.pipeline.normalizing import compile_normalizing

PARTS = [*"aab<>_1    \t\r\n\x1c\x85\u3000\u200dé日😀²▁", "e\u0301"]
NFC = (UnicodeForm("nfc"),)


def some_tokens(rng, parts, normalize=str):
    texts = {normalize(text): text for _ in range(8) if (text := some_text(rng, parts, 4))}
    return [
        AddedToken(text, id, *(rng.random() < 0.3 for _ in range(5)))
        for id, text in enumerate(texts.values(), 256)
    ]


def some_texts(rng, parts, added):
    return [some_text(rng, parts + [token.text for token in added]) for _ in range(30)]


@pytest.mark.parametrize("allow_special", [True, False])
@pytest.mark.parametrize("normalizer, theirs", [((), None), (NFC, {"type": "NFC"})])
def test_tokens_are_found_as_tokenizers_finds_them(normalizer, theirs, allow_special):
    for rng in seeded(100):
        parts = rng.sample(PARTS, rng.choice([3, 6, len(PARTS)]))
        added = some_tokens(rng, parts, by_tokenizers(theirs))
        make = partial(compiled, normalizer, added=added, allow_special=allow_special)
        expected = by_tokenizers(theirs, None, added, allow_special)
        if added:
            check_records(rng, make, expected, some_texts(rng, parts, added))


REPLACE = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
PREPEND = {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"}, REPLACE]}
COLLAPSE = {
    "type": "Sequence",
    "normalizers": [
        {"type": "Replace", "pattern": {"Regex": r"[ \t\r\n]+"}, "content": " "},
        {"type": "Replace", "pattern": {"Regex": r"\A | \z"}, "content": ""},
    ],
}


@pytest.mark.parametrize("scheme", ["never", "always", "first"])
@pytest.mark.parametrize(
    "normalizer, theirs",
    [((), None), ((Spaces("always", marks=True),), PREPEND), ((Spaces(collapse=True),), COLLAPSE)],
)
def test_spaces_between_tokens(normalizer, theirs, scheme):
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": False}
    steps = (Spaces("missing" if scheme == "always" else scheme, marks=True),)
    parts = [*"ab   \t\r\n▁▂"]
    for rng in seeded(30):
        added = some_tokens(rng, [*"ab<"])
        with_marks = by_tokenizers(theirs, metaspace, added)
        check_records(
            rng,
            partial(compiled, normalizer, steps, added),
            lambda text, with_marks=with_marks: with_marks(text).replace("▁".encode(), b" "),
            some_texts(rng, parts, added),
        )


def test_special_tokens_that_stay_text_are_counted_once():
    added = [AddedToken("<s>", 1, special=True), AddedToken("<é>", 2, True, normalized=True)]
    normalizing = compiled(NFC, added=added, allow_special=False)
    block = Buffer("<s> <e\u0301><s>\n<s\n".encode())
    assert normalizing.rewrite(block).read() == "<s> <é><s>\n<s\n".encode()
    normalizing.origins(block)
    assert normalizing.specials_as_text == 3
    normalizing.rewrite(block)
    assert normalizing.specials_as_text == 6


def test_a_mark_holds_a_large_index():
    added = [AddedToken(f"<{number}>", number) for number in range(5000)]
    text = b"x" * 4094 + b"<4999><64><5000>\n"  # the first token straddles two search windows
    assert rewrite(compiled(added=added), text) == text[:4094] + mark(4999) + mark(64) + text[-7:]


@pytest.mark.parametrize("normalizer", [(), NFC])
@pytest.mark.parametrize("normalized", [False, True])
def test_a_mark_in_the_input_is_refused(normalizer, normalized):
    normalizing = compiled(normalizer, added=[AddedToken("<long>", 1, normalized=normalized)])
    with pytest.raises(TextError, match="invalid UTF-8") as error:
        normalizing.rewrite(Buffer(b"<long>\n" + mark(0)))
    assert error.value.offset == 7


def test_origins_go_through_every_stage():
    added = [AddedToken("<s>", 1, lstrip=True), AddedToken("fi", 2, normalized=True)]
    normalizing = compiled((UnicodeForm("nfkc"),), (Spaces("missing"),), added)
    text, origins = normalizing.origins(Buffer("a <s>Ｂﬁ\n".encode()))
    assert text.read() == b" a" + mark(0) + b" B" + mark(1) + b"\n"
    assert list(origins) == [0, 0, 1, 1, 1, 1, 5, 5, 8, 8, 8, 8, 11, 12]


def test_a_block_without_tokens_is_not_copied():
    block = Buffer(b"a < b <s\n" * 1000)
    assert compiled(NFC, added=[AddedToken("<s>", 1)]).rewrite(block) is block


def test_nothing_to_do():
    assert compile_normalizing((), (Spaces(),), [], False, False) is None
