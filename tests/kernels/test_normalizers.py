"""Unicode's forms against tokenizers, and SentencePiece's rules against sentencepiece."""

import io
import itertools
import re
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import sentencepiece
from normalizing import by_tokenizers, check_records, compiled, mark, rewrite, seeded, some_text
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from bpe_cli.errors import BpeError, TextError
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.normalize import unicode_data
from bpe_cli.model.added_tokens import AddedToken
from bpe_cli.model.normalizers import SentencePieceRules, Spaces, UnicodeForm

FORMS = ["nfc", "nfkc"]
JAMO = [*"\u1100\u1112\u1113\u1160\u1161\u1175\u1176\u11a7\u11a8\u11c2\u11c3가각힣ㄱㅏ"]
MARKS = [*"\u0300\u0301\u0308\u0323\u0327\u0334\u0338\u0344\u0345\u093c\u0f71\u0f73\u3099"]
SPACES = [*"    \t\r\n▁\xa0\u3000\u200b"]
RULE_PARTS = [*SPACES, *"abcDze<>\0\x01\x7fé¨ﬁＡ…かｶﾞ😀ﷺ\u0301\u030c\u3099\u1100\u1161", "<ﬁ>"]
PROTECTED = ("<ﬁ>", "a  b", "▁c", "Ａ ", "e\r", " z")
OWN_RULES = {"a": "b", "ab": "", "abc": " x  y ", "b ": "▁", "\t": " ", "é": "\r", "<": "  "}


def entries(table):
    return [[chr(int(code, 16)) for code in re.split(b"[:,]", entry)] for entry in table.split()]


@pytest.mark.parametrize("form", FORMS)
def test_every_character(form):
    codes = itertools.chain(range(0xD800), range(0xE000, 0x20000), range(0x2F800, 0x30100))
    text = "".join(f"x\u0345{chr(code)}\u0334 {chr(code)} " for code in codes)
    normal = compiled((UnicodeForm(form),)).rewrite(Buffer(text.encode())).read()
    assert normal.split(b" ") == by_tokenizers({"type": form.upper()})(text).split(b" ")


@pytest.mark.parametrize("form", FORMS)
def test_characters_that_affect_each_other(form):
    pairs, compatible = entries(unicode_data.COMPOSITIONS), entries(unicode_data.COMPATIBLE)
    make, expected = partial(compiled, (UnicodeForm(form),)), by_tokenizers({"type": form.upper()})
    for rng, pair in zip(seeded(len(pairs)), itertools.cycle(pairs), strict=False):
        related = [
            part for other in pairs if pair[0] in other or pair[1] in other for part in other
        ]
        others = [*rng.choice(compatible), *rng.sample(MARKS, 2), *rng.choices(related, k=3), "\n"]
        texts = [some_text(rng, parts, 8) for parts in [pair * 2 + others] * 6 + [JAMO + MARKS[:1]]]
        check_records(rng, make, expected, ["".join(pair[1:]), *texts])


def test_a_long_run_of_marks():
    normal = rewrite(compiled((UnicodeForm("nfc"),)), ("a" + "\u0301\u0323" * 20_000).encode())
    assert normal.decode() == "ạ" + "\u0323" * 19_999 + "\u0301" * 20_000


@pytest.mark.parametrize("form", FORMS)
def test_normal_text_is_not_copied(form):
    block = Buffer("déjà ещё がぎ 한글 हिन्दी தமிழ்நாடு x\u0323\u0301\n".encode() * 100)
    assert compiled((UnicodeForm(form),)).rewrite(block) is block


def test_a_mark_that_starts_a_line_comes_from_that_line():
    text, origins = compiled((UnicodeForm("nfc"),)).origins(Buffer("a\n\u0340".encode()))
    assert (text.read().decode(), list(origins)) == ("a\n\u0300", [0, 1, 2, 2, 4])


@cache
def trained(name, rules=()):
    """A SentencePiece model with one of its own normalisers, or with these rules."""
    model = io.BytesIO()
    with TemporaryDirectory() as folder:
        table = Path(folder, "rules.tsv")
        rows = [[" ".join(f"{ord(c):X}" for c in side) for side in rule] for rule in rules]
        table.write_text("".join(f"{key}\t{value}\n" for key, value in rows))
        choice = {"normalization_rule_tsv": table} if rules else {"normalization_rule_name": name}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["low lower"]),
            model_writer=model,
            model_type="bpe",
            vocab_size=12,
            minloglevel=2,
            **choice,
        )
    return model.getvalue()


def charsmap(name, rules=()):
    return ModelProto.FromString(trained(name, rules)).normalizer_spec.precompiled_charsmap


def plain_rules(charsmap):
    return SentencePieceRules(charsmap, (), True, True, False)


@pytest.mark.parametrize("protected", [(), PROTECTED])
@pytest.mark.parametrize("name", ["identity", "nmt_nfkc", "nfkc_cf", "own"])
def test_rules_are_applied_as_sentencepiece_applies_them(name, protected):
    model = ModelProto.FromString(trained(name, tuple(OWN_RULES.items()) * (name == "own")))
    for symbol in protected:
        model.pieces.add(piece=symbol, type=ModelProto.SentencePiece.USER_DEFINED)
    spec = model.normalizer_spec
    for settings in itertools.product([True, False], repeat=3):
        spec.add_dummy_prefix, spec.remove_extra_whitespaces = settings[:2]
        model.trainer_spec.treat_whitespace_as_suffix = settings[2]
        theirs = sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
        rules = SentencePieceRules(spec.precompiled_charsmap, protected, *settings)
        for rng in seeded(2):
            alphabets = [[*rng.sample(RULE_PARTS, 3), " "] for _ in range(150)]
            alphabets += [[*RULE_PARTS, *protected], [*"abc é<", *protected], SPACES] * 50
            check_records(
                rng,
                partial(compiled, (rules,)),
                lambda text, theirs=theirs: theirs.normalize(text).replace("▁", " ").encode(),
                [some_text(rng, parts) for parts in alphabets],
            )


def test_rules_treat_each_stretch_between_tokens_as_a_record():
    normalizing = compiled((plain_rules(charsmap("nmt_nfkc")),), added=[AddedToken("<s>", 1)])
    assert rewrite(normalizing, " a <s> <s>ﬁ".encode()) == b" a" + mark(0) * 2 + b" fi"


def test_a_rule_may_write_a_line_end_only_in_a_document():
    rules = (plain_rules(charsmap("own", (("a", "\n"),))),)
    assert rewrite(compiled(rules, documents=True), b"bab\xff") == b" b\nb\xff"
    with pytest.raises(TextError, match="cut this line") as error:
        compiled(rules, added=[AddedToken("<long token>", 1)]).rewrite(Buffer(b"<long token>\nba"))
    assert error.value.offset == 14


def is_valid(line):
    return line.decode(errors="ignore").encode() == line


def check_validity_is_kept(normalizing, block):
    """Each line stays valid or invalid, unless an invalid one is refused."""
    lines = block.split(b"\n")
    try:
        normal = rewrite(normalizing, block).split(b"\n")
    except TextError as error:
        assert "rules" in str(error) or not is_valid(lines[block.count(b"\n", 0, error.offset)])
    else:
        assert list(map(is_valid, normal)) == list(map(is_valid, lines)), block
        assert sum(line.count(mark(0)) for line in normal) == block.count(mark(0)), block


BYTES = [bytes([byte]) for byte in b"\x80\x81\x82\xbf\xc0\xc3\xcc\xe0\xe3\xed\xf0\xf4\xfe\xff"]
BYTES += [b"\xe3\x81", b"\xe0\x8c\x81", b"\xe2\x96", b"\xfe\x80\x80", b"\x80"]
BYTES += [part.encode() for part in [*" \t\n\x01\x01ab▁\u0301\u0323Ａ", "ab", "  "]]


def test_invalid_text_stays_invalid():
    steps = [*map(UnicodeForm, FORMS), Spaces("missing", marks=True, collapse=True)]
    steps += map(plain_rules, [charsmap("nmt_nfkc"), charsmap("own", tuple(OWN_RULES.items()))])
    for step in steps:
        normalizing = compiled((step,))
        for halves in [(b"\xe3\x81", b"\x82"), (b"\xfe\x80\x80", b"\x80"), (b"e\xcc", b"\x81")]:
            for dropped in [b"\x01", b"\x01\x01", b"ab", b" "]:
                check_validity_is_kept(normalizing, dropped.join(halves) + b"\n")
        for rng in seeded(1000):
            check_validity_is_kept(normalizing, b"".join(rng.choices(BYTES, k=6)) + b"\n")


@pytest.mark.parametrize("cut", [1, 4, 100, -1])
def test_rules_that_are_cut_short_are_refused(cut):
    with pytest.raises(BpeError, match="rules are damaged"):
        compiled((plain_rules(charsmap("nmt_nfkc")[:cut]),))


def test_a_cycle_in_the_trie_is_an_error():
    units = [0] * 256
    units[ord("a")] = ord("a") << 10 | ord("a")  # its base is the root's
    trie = b"".join(unit.to_bytes(4, "little") for unit in units)
    normalizing = compiled((plain_rules(len(trie).to_bytes(4, "little") + trie + b"\0"),))
    with pytest.raises(TextError, match="rules are damaged"):
        normalizing.rewrite(Buffer(b"a" * 100_000))


def test_damaged_rules_are_refused_or_harmless():
    """With BPE_ROUNDS, under scripts/checks/sanitize, this is the fuzzer of the walk."""
    whole = charsmap("own", (*OWN_RULES.items(), ("日本", "😀"), ("Ａ", "A"), ("\x01", "")))
    parts = [part.encode() for part in [*OWN_RULES, "日本", "Ａ", "\x01", " ", "\n"]]
    used = [i for i in range(len(whole)) if any(whole[i & -4 :][1:4])]
    walked = 0
    for rng in seeded(300):
        damaged = bytearray(whole)
        for place in rng.choices(rng.choice([used, range(len(whole))]), k=rng.choice([1, 9, 99])):
            damaged[place] = rng.choice([0, rng.randrange(256), damaged[place] ^ 1 << place % 8])
        try:
            normalizing = compiled((plain_rules(bytes(damaged)),))
        except BpeError:
            continue
        walked += 1
        for choices in [parts, parts + BYTES] * 5:
            check_validity_is_kept(normalizing, b"".join(rng.choices(choices, k=9)) + b"\n")
    assert walked
