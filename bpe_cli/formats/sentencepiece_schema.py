"""The fields of SentencePiece's model file that bpe reads or writes, as a protobuf message.

The sentencepiece package has the whole schema, but it works only with the newest protobuf, and is
slow to import. Fields that are not named here are kept as they are.
"""

import functools
from importlib import import_module
from typing import Any

from bpe_cli.errors import BpeError

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)  # a piece's type
UNIGRAM, BPE, WORD, CHAR = range(1, 5)  # a model's

# Each field has a number, a type with `[]` if it is repeated, and perhaps a default.
MESSAGES: dict[str, dict[str, tuple[Any, ...]]] = {
    "Piece": {"piece": (1, "string"), "score": (2, "float"), "type": (3, "int32", NORMAL)},
    "Trainer": {
        "model_type": (3, "int32", UNIGRAM),
        "vocab_size": (4, "int32"),
        "split_by_unicode_script": (21, "bool", "true"),
        "treat_whitespace_as_suffix": (24, "bool"),
        "split_digits": (25, "bool"),
        "user_defined_symbols": (31, "string[]"),
        "byte_fallback": (35, "bool"),
        "unk_id": (40, "int32"),
        "bos_id": (41, "int32"),
        "eos_id": (42, "int32"),
        "pad_id": (43, "int32"),
        "unk_surface": (44, "string", " \u2047 "),
        "unk_piece": (45, "string", "<unk>"),
        "bos_piece": (46, "string", "<s>"),
        "eos_piece": (47, "string", "</s>"),
        "pad_piece": (48, "string", "<pad>"),
    },
    "Normalizer": {
        "name": (1, "string"),
        "precompiled_charsmap": (2, "bytes"),
        "add_dummy_prefix": (3, "bool", "true"),
        "remove_extra_whitespaces": (4, "bool", "true"),
        "escape_whitespaces": (5, "bool", "true"),
    },
    "Model": {
        "pieces": (1, "Piece[]"),
        "trainer_spec": (2, "Trainer"),
        "normalizer_spec": (3, "Normalizer"),
        "denormalizer_spec": (5, "Normalizer"),
    },
}


def parse_proto(content: bytes = b"") -> Any:
    """Return the message in these bytes, or an empty one."""
    message = _message_class()()
    try:
        message.ParseFromString(content)
    except _protobuf("message").DecodeError, UnicodeDecodeError:
        raise BpeError("this SentencePiece model is damaged or was cut short") from None
    return message


@functools.cache
def _message_class() -> Any:
    descriptors = _protobuf("descriptor_pb2")
    file = descriptors.FileDescriptorProto(name="sentencepiece.proto")
    for name, fields in MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind, *default) in fields.items():
            field = message.field.add(name=field_name, number=number)
            field.label = field.LABEL_REPEATED if kind.endswith("[]") else field.LABEL_OPTIONAL
            kind = kind.removesuffix("[]")
            if kind in MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            if default:
                field.default_value = str(*default)
    return _protobuf("message_factory").GetMessages([file])["Model"]


def _protobuf(module: str) -> Any:
    return optional_module(f"google.protobuf.{module}", "protobuf")


def optional_module(name: str, package: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise BpeError(
            f"this SentencePiece model needs one more package; run `pip install {package}`"
        ) from None
