"""SentencePiece's model file, which Marian and fairseq read too.

It holds no merges. It joins any two pieces that spell a third, the best score first.
"""

import math
import re
from collections import Counter
from typing import Any

from bpe_cli.errors import BpeError, quoted
from bpe_cli.formats import sentencepiece_schema as schema
from bpe_cli.formats.dictionaries.numbering import Numbering, numbering_of, placeholder
from bpe_cli.formats.merges import derive_merges, merges_that_fire, refuse_idle_merges
from bpe_cli.kernels.units.table import Kind, UnitTable
from bpe_cli.model.added_tokens import AddedToken
from bpe_cli.model.model import Model
from bpe_cli.model.normalizers import SentencePieceRules, Spaces, UnicodeForm
from bpe_cli.model.parts import (
    END,
    PADDING,
    SPACE_MARK,
    START,
    UNKNOWN,
    Alphabet,
    Controls,
    Learning,
    Marking,
    Merging,
    Notation,
    Origin,
    Splitter,
    byte_names,
    glued_bytes,
)
from bpe_cli.reporter import Reporter
lazy from bpe_cli.formats.charsmap import charsmap_for

SETTINGS = {PADDING: "pad", UNKNOWN: "unk", START: "bos", END: "eos"}
KINDS = {
    schema.NORMAL: Kind.normal,
    schema.UNKNOWN: Kind.control,
    schema.CONTROL: Kind.control,
    schema.USER_DEFINED: Kind.term,
    schema.UNUSED: Kind.unused,
    schema.BYTE: Kind.byte,
}
RAW_STEPS = (Spaces(collapse=True), Spaces("first", marks=True))  # of our own tokenizer.json
OTHER_MODELS = {schema.UNIGRAM: "unigram", schema.WORD: "word", schema.CHAR: "character"}


def read_sentencepiece(content: bytes) -> Model:
    proto = schema.parse_proto(content)
    trainer, spec = proto.trainer_spec, proto.normalizer_spec
    _refuse_other_settings(proto)
    names, types, scores = [], [], []
    for piece in proto.pieces:  # once, since protobuf makes an object for each piece each time
        names.append(piece.piece)
        types.append(piece.type)
        scores.append(piece.score)
    _refuse_bad_pieces(names, types, scores, trainer.byte_fallback)

    by_type: dict[int, list[tuple[str, int]]] = {kind: [] for kind in KINDS}
    for number, kind in enumerate(types):
        by_type[kind].append((names[number], number))
    controls = dict(by_type[schema.CONTROL])
    ((_, unknown),) = by_type[schema.UNKNOWN]
    terms = tuple(name for name, _ in by_type[schema.USER_DEFINED])
    rules = SentencePieceRules(
        spec.precompiled_charsmap,
        terms,
        spec.add_dummy_prefix,
        spec.remove_extra_whitespaces,
        trainer.treat_whitespace_as_suffix,
    )
    units = _table(by_type, scores)
    return Model(
        "sentencepiece",
        Splitter(keeps_spaces=True, glued=glued_bytes(names, units.id_of(SPACE_MARK) is not None)),
        Alphabet(Marking.SPACES, trainer.byte_fallback, fuses_unknowns=True),
        Notation(
            strips_prefix=spec.add_dummy_prefix or spec.remove_extra_whitespaces,
            strips_until_text=spec.remove_extra_whitespaces,
            strips_only_marks=True,
            unknown_text=trainer.unk_surface,
            spells_unknowns=not trainer.byte_fallback,
        ),
        normalizer=(rules,),
        added_tokens=tuple(AddedToken(*control, special=True) for control in controls.items()),
        units=units,
        merging=Merging(one_at_a_time=True),
        learning=Learning(
            by_script=trainer.split_by_unicode_script,
            split_digits=trainer.split_digits,
            space_ends_word=trainer.treat_whitespace_as_suffix,
        ),
        controls=Controls(
            controls.get(trainer.pad_piece),
            unknown,
            controls.get(trainer.bos_piece),
            controls.get(trainer.eos_piece),
        ),
        origin=Origin("sentencepiece", content),
    )


def _table(by_type: dict[int, list[tuple[str, int]]], scores: list[float]) -> UnitTable:
    # These are only ever decoded: an unused character is unknown, and no text keeps a real space.
    idle = [piece for piece in by_type[schema.UNUSED] if not piece[0][1:]]
    idle += [piece for piece in by_type[schema.USER_DEFINED] if " " in piece[0]]
    for kind in (schema.UNUSED, schema.USER_DEFINED):
        by_type[kind] = sorted(set(by_type[kind]).difference(idle), key=lambda piece: piece[1])
    merged = by_type[schema.NORMAL] + by_type[schema.UNUSED]
    merged.sort(key=lambda piece: -scores[piece[1]])
    units = UnitTable(len(scores))
    unused = {number for _, number in by_type[schema.UNUSED]}
    for piece in merged if unused else []:
        units.add([piece], Kind.unused if piece[1] in unused else Kind.normal)
    units.add([] if unused else merged)
    rank_of: dict[float, int] = {}
    ranks = [rank_of.setdefault(scores[number], len(rank_of)) for _, number in merged]
    for kind in (schema.USER_DEFINED, schema.BYTE, schema.UNKNOWN, schema.CONTROL):
        units.add(by_type[kind], KINDS[kind])
    units.add(idle, Kind.foreign)
    derive_merges(units, ranks + [0] * (len(units) - len(ranks)))
    return units


def _refuse_other_settings(proto: Any) -> None:
    if not (proto.HasField("trainer_spec") and proto.HasField("normalizer_spec")):
        raise BpeError("this SentencePiece model has no settings; was it cut short?")
    if (model_type := proto.trainer_spec.model_type) != schema.BPE:
        kind = OTHER_MODELS.get(model_type, "unknown")
        raise BpeError(f"this is a SentencePiece {kind} model, and bpe runs only BPE")
    if not proto.normalizer_spec.escape_whitespaces:
        raise BpeError("bpe cannot run a SentencePiece model without escape_whitespaces")
    if proto.denormalizer_spec.precompiled_charsmap:
        raise BpeError("bpe cannot run a SentencePiece model's denormalization rules")
    if not isinstance(proto.trainer_spec.unk_surface, str):
        raise BpeError("this SentencePiece model is damaged: its unk_surface is not UTF-8")


def _refuse_bad_pieces(
    names: list[Any], types: list[int], scores: list[float], byte_fallback: bool
) -> None:
    """SentencePiece refuses these too."""
    problem = ""
    if set(map(type, names)) != {str} or not all(names):  # protobuf gives bytes for bad UTF-8
        problem = "a piece is empty or is not UTF-8"
    elif len(set(names)) < len(names):
        problem = f"it has the piece {quoted(Counter(names).most_common(1)[0][0])} twice"
    elif not KINDS.keys() >= set(types) or math.isnan(sum(map(abs, scores))):
        problem = "a piece has no known type, or no score"
    elif types.count(schema.UNKNOWN) != 1:
        problem = "it must have exactly one unknown piece"
    elif {name for name, kind in zip(names, types, strict=True) if kind == schema.BYTE} != set(
        byte_names() if byte_fallback else []
    ):
        problem = "its byte pieces do not fit its byte_fallback"
    if problem:
        raise BpeError(f"this SentencePiece model is damaged: {problem}")


def sentencepiece_model(model: Model, kept: Numbering | None, reporter: Reporter) -> bytes:
    """Scores do what the merges do, so long as each merge is how its own unit comes about."""
    origin = model.origin
    is_unchanged = origin and origin.merge_count == model.units.merge_count and kept is None
    if origin and origin.format == "sentencepiece" and is_unchanged:
        return origin.content
    if model.alphabet.marking not in (Marking.WORD_START, Marking.SPACES):
        raise BpeError(
            f"SentencePiece cannot express the {model.scheme} scheme; learn with --scheme raw"
        )
    name_of_rules, rules = _rules_for(model, reporter)
    rows = _ranked_units(model)
    for unit in rows:
        if "\0" in unit:
            raise BpeError(f"SentencePiece cannot express the NUL in the unit {quoted(unit)}")
    # A piece holds a line end as it is, and not as `apply` writes it.
    ids = {name: n for name, n, kind in model.units.rows() if n >= 0 and kind != Kind.control}
    own = numbering_of(model)
    ids = {name: number for name, number in ids.items() if number not in own.control_names}
    numbering = (kept.extended(ids) if kept else own._replace(ids=ids)).having([UNKNOWN])
    names, roles = numbering.names(), numbering.roles()

    proto = schema.parse_proto()
    types = {kind: number for number, kind in KINDS.items()}
    hidden = []
    for number, name in enumerate(names):
        if number in numbering.control_names:
            kind = schema.UNKNOWN if number == numbering.controls.unknown else schema.CONTROL
            proto.pieces.add(piece=name if name[1:] else placeholder(name), type=kind)
        elif name in rows and rows[name][1] != Kind.control:
            rank, kind = rows[name]
            proto.pieces.add(piece=name, score=-rank, type=types[kind])
        else:
            # It can be decoded, and comes too late to change any merge. A character needs none.
            if not name[1:] or re.search(f"(?s)\0|.{SPACE_MARK}", name):
                hidden.append(name)
                name = placeholder(name)
            proto.pieces.add(piece=name, score=-len(model.units), type=schema.UNUSED)
    if hidden:
        reporter.warn(
            f"wrote placeholders for {len(hidden)} kept units that the codes lack and "
            f"SentencePiece would write, such as {quoted(hidden[0])}"
        )

    trainer = proto.trainer_spec
    trainer.model_type, trainer.vocab_size = schema.BPE, len(names)
    trainer.byte_fallback = model.alphabet.byte_fallback
    if model.learning.split_digits:  # for whoever extends the model
        trainer.split_digits = True
    trainer.user_defined_symbols.extend(model.glossary.terms)
    trainer.unk_surface = model.notation.unknown_text
    for control, setting in SETTINGS.items():
        setattr(trainer, f"{setting}_id", roles.get(control, -1))
        setattr(trainer, f"{setting}_piece", names[roles[control]] if control in roles else control)
    spec = proto.normalizer_spec
    spec.name, spec.precompiled_charsmap = name_of_rules, rules.charsmap
    spec.add_dummy_prefix, spec.remove_extra_whitespaces = (
        rules.dummy_prefix,
        rules.remove_extra_spaces,
    )
    trainer.treat_whitespace_as_suffix = rules.as_suffix
    data: bytes = proto.SerializeToString()
    return data


def _rules_for(model: Model, reporter: Reporter) -> tuple[str, SentencePieceRules]:
    """Name and give the settings that treat text as the model does before it merges."""
    steps, name, charsmap = (*model.normalizer, *model.splitter.steps), "identity", b""
    if steps and isinstance(steps[0], SentencePieceRules):
        return "user_defined", steps[0]
    if steps and isinstance(steps[0], UnicodeForm):
        name, charsmap, steps = "user_defined", charsmap_for(steps[0].name), steps[1:]
        reporter.note(
            "SentencePiece normalises by a list of rules, which leaves a few rare runs of "
            "combining marks as they are"
        )
    is_raw = model.alphabet.marking is Marking.WORD_START or steps == RAW_STEPS
    if not is_raw and steps not in [(Spaces(each, marks=True),) for each in ("always", "never")]:
        raise BpeError("SentencePiece cannot express how this model puts a space before a text")
    if model.splitter.splits or model.merging.whole_pieces:
        raise BpeError("SentencePiece cannot express this model's pre_tokenizer or ignore_merges")
    if not (model.alphabet.byte_fallback or model.alphabet.fuses_unknowns):
        raise BpeError("SentencePiece cannot express unknown tokens that are not fused")
    for token in model.added_tokens:
        if not token.special:
            raise BpeError(f"SentencePiece cannot express the added token {quoted(token.text)}")
    for piece, number, kind in model.units.rows():
        if kind in (Kind.control, Kind.byte) and model.units.id_of(piece) == number:
            raise BpeError(f"SentencePiece cannot express {quoted(piece)}, which text can become")
    has_prefix = is_raw or steps == (Spaces("always", marks=True),)
    return name, SentencePieceRules(charsmap, (), has_prefix, is_raw, False)


def _ranked_units(model: Model) -> dict[str, tuple[int, int]]:
    """Give the rank and kind of each unit that can be written."""
    firing, rows = merges_that_fire(model), model.units.rows()
    if model.alphabet.marking is Marking.WORD_START:
        refuse_idle_merges(model, firing, "SentencePiece")
        return {name: (rank, kind) for rank, (name, _, kind) in enumerate(rows)}
    rank_of = dict(zip(model.units.merge_pairs(), model.units.merge_ranks(), strict=True))
    ranks = {left + right: rank_of[left, right] for left, right in firing}
    return {
        name: (ranks.get(name, 0), kind)
        for name, _, kind in rows
        if name in ranks or kind in (Kind.term, Kind.byte) or (kind == Kind.normal and not name[1:])
    }
