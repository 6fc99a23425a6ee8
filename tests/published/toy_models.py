"""Small random models in each published format, with every oddity that a real one might have."""

import base64
import functools
from collections.abc import Mapping, Set
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import sentencepiece
import tokenizers
from owners import Owner, by_sentencepiece, by_tiktoken, by_tokenizers, write_json
from sentencepiece.sentencepiece_model_pb2 import ModelProto, NormalizerSpec

from bpe_cli import Tokenizer
from bpe_cli.model import patterns
from bpe_cli.model.parts import byte_names, byte_spelling

SPECIALS = ["<s>", "</s>", "<|end|>", "<mask>"]
PARTS = [
    *"aaabbAB     ",
    *["ab", " a", " ab", "  ", "   ", "\t", "\n", "\n\n", "\r\n", "\r", "\xa0", "\u3000", "▁", "▁"],
    *["é", "e\u0301", "\u0301", "ａ", "ﬁ", "¨", "日", "本", "я", "😀", "\x04", "\u200b"],
    *["1", "12", "1234", "²", "'s", "'LL", "'", ".", "!", "<", ">", "/", "<0x41>", "<unk>"],
    *SPECIALS,
]
SPELLING = byte_spelling()
Piece = ModelProto.SentencePiece


class Toy(NamedTuple):
    path: str
    owner: Owner
    options: Mapping = MappingProxyType({})
    # The owner may drop the unknown token, and may show special tokens that it has normalised.
    decoded_otherwise: Set = frozenset()
    has_clashes: bool = False  # an added token is a unit too, so a name can stand for two texts

    def tokenizer(self, **options):
        return Tokenizer(self.path, **self.options, **options)

    def arguments(self):
        arguments = ["-c", self.path]
        for option, value in self.options.items():
            flag = "--" + option.replace("_", "-")
            arguments += [flag] if value is True else [flag, value] if value else []
        return arguments


def texts(rng, count=60):
    return ["".join(rng.choices(PARTS, k=rng.randrange(14))) for _ in range(count)]


def in_bytes(text):
    return text.encode().decode("latin-1").translate(SPELLING)


def with_marks(text):
    return text.replace(" ", "▁")


def some_merges(rng, spell, joins=lambda left, right: True, count=150):
    """Neighbours in sample texts are merged at random, so the merges apply to other texts too."""
    samples, merges = [list(spell(text)) for text in texts(rng, 80)], {}
    for _ in range(count):
        sample = rng.choice(samples)
        start = rng.randrange(len(sample) + 1)
        if len(pair := tuple(sample[start : start + 2])) == 2 and joins(*pair):
            merges[pair] = None
            for sample in samples:
                for i in range(len(sample)):
                    if tuple(sample[i : i + 2]) == pair:
                        sample[i : i + 2] = ["".join(pair)]
    merges = [pair for pair in merges if not {"<unk>", "<0x41>"} & {*pair}]
    return shuffled(rng, merges) if rng.random() < 0.4 else merges


def shuffled(rng, items):
    return rng.sample(list(items), len(items))


def some(rng, items):
    return rng.sample(list(items), rng.randrange(len(items) + 1))


def tokens_of(rng, spell, merges):
    """All that the merges name, and some tokens that no merge makes."""
    named = [token for left, right in merges for token in (left + right, left, right)]
    return named + [spell(text) for text in some(rng, ["aba", " ab", "'LL", "123", "日本", "  "])]


def ranks(rng, is_tidy=False):
    made = tokens_of(rng, in_bytes, some_merges(rng, in_bytes))
    tokens = list(dict.fromkeys([*shuffled(rng, SPELLING.values()), *made]))
    byte_of = {ord(name): byte for byte, name in SPELLING.items()}
    step = rng.choice([1, 1, 3])
    lines = [
        b"%s %d\n" % (base64.b64encode(token.translate(byte_of).encode("latin-1")), step * rank)
        for rank, token in enumerate(shuffled(rng, tokens) if rng.random() < 0.2 else tokens)
    ]
    Path("ranks").write_bytes(b"".join(shuffled(rng, lines) if rng.random() < 0.2 else lines))
    options = {"scheme": rng.choice(["gpt2", "cl100k", "o200k"])}
    pattern = getattr(patterns, options["scheme"].upper())
    if rng.random() < 0.2:
        pattern, options["split_digits"] = patterns.with_single_digits(pattern), True
    elif rng.random() < 0.2:
        pattern = options["pattern"] = rng.choice([patterns.LLAMA3, r"\s*\S+|\s+"])
    return Toy("ranks", by_tiktoken("ranks", pattern), options)


def split(pattern, behavior="Isolated", invert=False, kind="Regex"):
    return {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": invert}


def replace(old, new):
    return {"type": "Replace", "pattern": {"String": old}, "content": new}


def sequence(key, steps):
    return {"type": "Sequence", key: steps} if steps[1:] else steps[0] if steps else None


def byte_level(use_regex=True, prefix=False):
    settings = {"add_prefix_space": prefix, "trim_offsets": True, "use_regex": use_regex}
    return {"type": "ByteLevel", **settings}


def digits(rng):
    return {"type": "Digits", "individual_digits": rng.random() < 0.5}


def forms(rng):
    return rng.choice([[], [], [{"type": "NFC"}], [{"type": "NFKC"}]])


def byte_level_layout(rng):
    merges = some_merges(rng, in_bytes)
    pattern = rng.choice([patterns.LLAMA3, patterns.QWEN, patterns.O200K, r"\s*\S+|\s+"])
    steps = rng.choice(
        [
            [byte_level()],
            [byte_level(prefix=True)],
            [byte_level(False, rng.random() < 0.5)],
            [digits(rng), byte_level()],
            [split(pattern), byte_level(False)],
            [split(pattern, "Removed", invert=True), byte_level(False)],
            [*map(split, patterns.DEEPSEEK), byte_level(False)],
            [split(".", kind="String"), byte_level()],
        ]
    )
    dropped = some(rng, in_bytes("\x04\x80é")) if rng.random() < 0.3 else []
    merges = [pair for pair in merges if not set(dropped) & set("".join(pair))]
    tokens = [name for name in SPELLING.values() if name not in dropped]
    model = {"ignore_merges": rng.random() < 0.5}
    if dropped and rng.random() < 0.3:
        model["unk_token"] = "<unk>"
    parts = forms(rng), steps, [byte_level()]
    return _layout(rng, tokens + tokens_of(rng, in_bytes, merges), merges, model, *parts)


def marked_layout(rng):
    """The shapes of Llama 2 and Gemma, and those that transformers has converted to since."""
    joins = rng.choice([lambda left, right: True, lambda left, right: right[0] != "▁"])
    merges = some_merges(rng, with_marks, joins)
    to_marks, scheme = replace(" ", "▁"), rng.choice(["always", "first", "never"])
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme}
    normalizers, steps = rng.choice(
        [
            ([{"type": "Prepend", "prepend": "▁"}, to_marks], []),
            ([to_marks], []),
            ([to_marks], [split(" ", "MergedWithPrevious", kind="String")]),
            ([], [metaspace | {"split": False}]),
            ([], [metaspace | {"split": True}]),
            ([], [metaspace | {"split": rng.random() < 0.5}, digits(rng)]),
        ]
    )
    model = {option: rng.random() < 0.6 for option in ("byte_fallback", "fuse_unk")}
    model |= {"unk_token": "<unk>", "ignore_merges": rng.random() < 0.2}
    decoders = [replace("▁", " "), *[{"type": "ByteFallback"}] * model["byte_fallback"]]
    decoders += [{"type": "Fuse"}]
    decoders += rng.choice([[], [{"type": "Strip", "content": " ", "start": 1, "stop": 0}]])
    tokens = [*some(rng, "ab▁é1'\t\n. "), *tokens_of(rng, with_marks, merges)]
    tokens += byte_names() * model["byte_fallback"]
    return _layout(rng, tokens, merges, model, forms(rng) + normalizers, steps, decoders)


def _layout(rng, tokens, merges, model, normalizers, steps, decoders):
    tokens = [*tokens, *some(rng, SPECIALS), *["<unk>"] * ("unk_token" in model)]
    tokens += [""] * (len(tokens) % 4 == 0)  # as Whisper has
    vocab = {token: number for number, token in enumerate(shuffled(rng, sorted(set(tokens))))}
    ids, added, step = dict(vocab), [], rng.choice([1, 1, 1, 5])
    for text in some(rng, [*SPECIALS, "<unk>", "  ", "   ", "ab", "\n\n", "本", "e\u0301", "!"]):
        token = {flag: rng.random() < 0.25 for flag in ("single_word", "lstrip", "rstrip")}
        token |= {"normalized": rng.random() < 0.3, "special": text[0] in "<!"}
        added.append(
            {"id": ids.setdefault(text, max(ids.values()) + step), "content": text, **token}
        )
    merges = merges + rng.choices(merges, k=rng.choice([0, 0, 10]))
    return {
        "version": "1.0",
        "added_tokens": added,
        "normalizer": sequence("normalizers", normalizers),
        "pre_tokenizer": sequence("pretokenizers", steps),
        "decoder": sequence("decoders", decoders),
        "model": {"type": "BPE", "vocab": vocab, **model}
        | {"merges": list(map(rng.choice([list, " ".join]), merges))},
    }


def saved(rng, layout):
    write_json("model.json", layout)
    if rng.random() < 0.4:  # this rewrites it in layout 2.0
        tokenizers.Tokenizer.from_file("model.json").save("model.json")
    allowed = rng.random() < 0.5 and any(token["special"] for token in layout["added_tokens"])
    clashes = any(token["content"] in layout["model"]["vocab"] for token in layout["added_tokens"])
    owner = by_tokenizers("model.json", allowed)
    odd = [token for token in layout["added_tokens"] if token["special"]]
    prepends = "Prepend" in str(layout["normalizer"])
    names = [t["content"] for t in odd if t["content"] == "<unk>" or (prepends and t["normalized"])]
    ids = set(map(tokenizers.Tokenizer.from_file("model.json").compile().token_to_id, names))
    return Toy("model.json", owner, {"allow_special": allowed}, ids, clashes)


def tidied(layout):
    """Leave out what most other formats cannot express."""
    model = layout["model"] | {"ignore_merges": False}
    added = [token for token in layout["added_tokens"] if token["content"] in ("<s>", "</s>")]
    if "fuse_unk" in model:
        normalizer = sequence(
            "normalizers", [{"type": "Prepend", "prepend": "▁"}, replace(" ", "▁")]
        )
        return layout | {
            "normalizer": normalizer,
            "pre_tokenizer": None,
            "added_tokens": added,
            "model": model,
        }
    merges = [each.split(" ") if isinstance(each, str) else each for each in model["merges"]]
    merges = list(dict.fromkeys(map(tuple, merges)))
    names = dict.fromkeys([*SPELLING.values(), *map("".join, merges)])
    merges = [pair for pair in merges if names.keys() >= {*pair}]
    model |= {
        "vocab": {name: n for n, name in enumerate(names)},
        "merges": merges,
        "unk_token": None,
    }
    return layout | {
        "normalizer": None,
        "pre_tokenizer": byte_level(),
        "added_tokens": added,
        "model": model,
    }


def byte_level_json(rng, is_tidy=False):
    layout = byte_level_layout(rng)
    return saved(rng, tidied(layout) if is_tidy else layout)


def marked_json(rng, is_tidy=False):
    layout = marked_layout(rng)
    return saved(rng, tidied(layout) if is_tidy else layout)


@functools.cache
def rules(name):
    own = [("ab", "b a"), ("é", " "), ("\t", ""), ("日本", "▁1")]
    source = {"norm_map": own} if name == "own" else {"rule_name": name}
    spec = sentencepiece.SentencePieceNormalizer(**source).serialized_normalizer_spec()
    return NormalizerSpec.FromString(spec).precompiled_charsmap


def sentencepiece_proto(rng, is_tidy=False):
    def often(chance=0.5):
        return rng.random() < chance

    proto = ModelProto()
    trainer, spec = proto.trainer_spec, proto.normalizer_spec
    trainer.model_type, trainer.byte_fallback = trainer.BPE, often()
    trainer.treat_whitespace_as_suffix = often(0.2)
    spec.add_dummy_prefix, spec.remove_extra_whitespaces = often(0.7), often()
    spec.precompiled_charsmap = rules(
        rng.choice(["identity"] * 3 + ["own"] + ["nmt_nfkc", "nfkc_cf"] * (not is_tidy))
    )
    if often(0.2):
        trainer.unk_surface = rng.choice(["", "?", "▁?"])

    joins = rng.choice([lambda left, right: True, lambda left, right: right[0] != "▁"])
    merges = some_merges(rng, with_marks, joins)
    names = [*tokens_of(rng, with_marks, merges), *some(rng, "ab▁é1'\t\n."), *"▁" * often(0.7)]
    names = [name for name in dict.fromkeys(names) if name[1:] or often(0.97)]
    tied, unused = rng.choice([1, 1, 4, 1000]), rng.choice([0, 0, 0.2])
    if is_tidy:  # as a trained model is
        names, tied, unused = list(dict.fromkeys([*names, *"".join(names)])), 1, 0
    pieces = {
        name: Piece(score=-(rank // tied), type=Piece.UNUSED if often(unused) else Piece.NORMAL)
        for rank, name in enumerate(names)
    }
    terms = ["<mask>", "ab", "aba", "▁a", "b▁", "a▁b", "▁▁", "\n\n", "\t", "ａ", "1", "a b", "▁"]
    for name in rng.sample(terms, rng.choice([0, 0, 1, 4])):
        pieces[name] = Piece(type=Piece.USER_DEFINED)
    for name in some(rng, ["<s>", "</s>", "<|end|>", "12", "!"][: 2 if is_tidy else None]):
        pieces[name] = Piece(type=Piece.CONTROL)
    pieces |= {name: Piece(type=Piece.BYTE) for name in byte_names() if trainer.byte_fallback}
    pieces["<unk>"] = Piece(type=Piece.UNKNOWN)
    for name in shuffled(rng, pieces):
        pieces[name].piece = name
        proto.pieces.append(pieces[name])
    return proto


def sentencepiece_model(rng, is_tidy=False):
    Path("model.spm").write_bytes(sentencepiece_proto(rng, is_tidy).SerializeToString())
    return Toy("model.spm", by_sentencepiece("model.spm"))


KINDS = [ranks, byte_level_json, marked_json, sentencepiece_model]
