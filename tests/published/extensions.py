"""What must hold between a model and its extension, judged by their owners alone."""

import json
from pathlib import Path

from owners import by_sentencepiece, by_tokenizers, ranks_in, write_json
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from bpe_cli.model.parts import byte_spelling

SPELLING = byte_spelling()


def json_in(path):
    return json.loads(Path(path).read_bytes())


def proto_in(path):
    return ModelProto.FromString(Path(path).read_bytes())


def merges_of(document):
    return [tuple(m.split(" ") if isinstance(m, str) else m) for m in document["model"]["merges"]]


def check_extension(old, old_owner, new, ours, texts, allow_special=False):
    """Return the new units. `ours` is our Tokenizer of the new model."""
    if Path(new).read_bytes().startswith(b"{"):
        owner, (first_new, units) = by_tokenizers(new, allow_special), _check_json(old, new)
    else:
        owner, (first_new, units) = by_sentencepiece(new), _check_sentencepiece(old, new)
    assert len(ours) == first_new + len(units)
    rows = zip(texts, old_owner.encode(texts), owner.encode(texts), strict=True)
    for (text, before, after), found in zip(rows, ours.encode_batch(texts), strict=True):
        assert found == after, text
        assert after == before or max(after) >= first_new, text
    return units


def _check_json(old_path, new_path):
    new = json_in(new_path)
    ids, merges = new["model"]["vocab"], merges_of(new)
    if Path(old_path).read_bytes().startswith(b"{"):
        old = json_in(old_path)
        old_ids, added = old["model"]["vocab"], [token["content"] for token in old["added_tokens"]]
        assert merges[: len(old["model"]["merges"])] == merges_of(old)
        tables = {"vocab": None, "merges": None}
        assert new | {"model": new["model"] | tables} == old | {"model": old["model"] | tables}
    else:
        ranks = ranks_in(old_path).items()
        old_ids = {token.decode("latin-1").translate(SPELLING): rank for token, rank in ranks}
        added = [token["content"] for token in new["added_tokens"]]
    assert old_ids.items() <= ids.items()
    first_new = max(ids[name] for name in [*old_ids, *added]) + 1
    units = [name for name, number in ids.items() if number >= first_new]
    assert [ids[name] for name in units] == list(range(first_new, first_new + len(units)))

    # A unit is reachable if the merges alone make it out of its own characters.
    bare = {"type": "BPE", "vocab": ids, "merges": merges}
    write_json("bare.json", {"version": "1.0", "model": bare})
    assert by_tokenizers("bare.json").encode(units) == [[ids[name]] for name in units]
    return first_new, units


def _check_sentencepiece(old_path, new_path):
    old, new = proto_in(old_path), proto_in(new_path)
    first_new, units = len(old.pieces), [piece.piece for piece in new.pieces[len(old.pieces) :]]
    assert new.trainer_spec.vocab_size == len(new.pieces)

    bare = proto_in(new_path)
    bare.normalizer_spec.Clear()
    bare.normalizer_spec.add_dummy_prefix = bare.normalizer_spec.remove_extra_whitespaces = False
    Path("bare.spm").write_bytes(bare.SerializeToString())
    expected = [[number] for number in range(first_new, len(new.pieces))]
    assert by_sentencepiece("bare.spm").encode(units) == expected

    del new.pieces[first_new:]
    new.trainer_spec.vocab_size = old.trainer_spec.vocab_size = 0
    assert new == old
    return first_new, units
