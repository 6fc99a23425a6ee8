"""A model compiled to a decoder: from its units or ids, or whatever a network wrote, to text."""

from typing import NamedTuple, Protocol

from bpe_cli.errors import OptionError
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.scan.scanner import Scanner
from bpe_cli.kernels.units.table import Kind
from bpe_cli.model.model import Model
from bpe_cli.model.parts import CONTROLS, END_OF_TEXT, UNKNOWN, byte_names
lazy from bpe_cli.kernels.rewrite.lexicon import Lexicon
lazy from bpe_cli.kernels.rewrite.separator_decoder import SeparatorDecoder
lazy from bpe_cli.kernels.rewrite.unit_decoder import UnitDecoder
lazy from bpe_cli.kernels.units.strings import unit_texts
lazy from bpe_cli.pipeline.normalizing import normalized
lazy from bpe_cli.pipeline.spelling import compile_alphabet, written_strings

type OptionalLexicon = Lexicon | None  # units with separators need none, nor its import


class Decoder(Protocol):
    def decode(self, block: Buffer, target: Buffer) -> None:
        """Replace `target` with the text of these lines."""


class Decoding(NamedTuple):
    """It is read-only, so threads share one. Each makes its own decoder from it."""

    model: Model
    lexicon: OptionalLexicon
    reads_ids: bool
    documents: bool

    @classmethod
    def of(cls, model: Model, reads_ids: bool, documents: bool = False) -> Decoding:
        """With `documents`, each line becomes one, and keeps the line ends that its units spell.

        Units with separators spell none, so their result has lines in any case.
        """
        if model.alphabet.ends_words and not model.notation.separator:
            raise OptionError("separator", "is empty, so the text cannot be decoded")
        if model.alphabet.ends_words and not reads_ids:
            return cls(model, None, reads_ids, False)
        lexicon = _lexicon(_with_usual_controls(model), not reads_ids, documents)
        return cls(model, lexicon, reads_ids, documents)

    def decoder(self) -> Decoder:
        if self.lexicon is not None:
            return self.unit_decoder()
        scanner = Scanner(self.model.splitter.tabs_in_words)
        return SeparatorDecoder(scanner, self.model.notation.separator.encode())

    def unit_decoder(self) -> UnitDecoder:
        assert self.lexicon is not None
        model, splitter = self.model, self.model.splitter
        # A byte-level tab is spelled `ĉ`, but a SentencePiece model writes its own.
        has_tabs = splitter.keeps_spaces and not (model.alphabet.bytewise or self.reads_ids)
        lacks_units = not (model.has_all_units and model.units) or model.notation.spells_unknowns
        return UnitDecoder(
            self.lexicon,
            Scanner(splitter.tabs_in_words or has_tabs),
            model.ids_from or ("the codes" if model.units else f"the {model.scheme} scheme"),
            reads_ids=self.reads_ids,
            is_lenient=lacks_units,
            keeps_gaps=not splitter.keeps_spaces,
            documents=self.documents,
        )


def _with_usual_controls(model: Model) -> Model:
    """A network writes its toolkit's controls, which codes without ids know nothing of."""
    if model.has_ids or not model.has_all_units:
        return model
    units = model.units.copy()
    units.add(((name, -1) for name in (*CONTROLS, END_OF_TEXT)), Kind.control)
    units.add(((name, -1) for name in byte_names() if model.alphabet.byte_fallback), Kind.byte)
    return model._replace(units=units)


def _lexicon(model: Model, with_names: bool, documents: bool) -> Lexicon:
    alphabet = compile_alphabet(model)
    texts = unit_texts(model.units, alphabet)
    if model.normalizer and (tokens := [each for each in model.added_tokens if each.normalized]):
        # Such a token stands for the text that it matches, which may have gained a space.
        found = normalized([token.text.encode() for token in tokens], model.normalizer)
        for token, text in zip(tokens, found, strict=True):
            texts.replace(model.units.index(token.text, reserved=True), text)
    unknown = model.control_unit(model.controls.unknown)
    if not model.has_ids:
        unknown = model.units.index(UNKNOWN, reserved=True)
    if unknown:
        texts.replace(unknown, model.notation.unknown_text.encode())
    # No unit may add a line, or a column where tabs part them.
    breaks = b"\n" if model.splitter.keeps_spaces else b"\n\r"
    breaks += b"" if model.splitter.keeps_spaces or model.splitter.tabs_in_words else b"\t"
    strips = model.notation.strips_prefix, model.notation.strips_until_text
    lexicon = Lexicon(model.units, alphabet, texts, *strips, unknown, b"" if documents else breaks)
    if model.notation.strips_only_marks:
        lexicon.keep_space(model.units.index("<0x20>", reserved=True))
    if model.toolkit_note:  # fairseq's <s> and <unk> have the ids of eole's <unk> and </s>
        lexicon.watch([model.control_unit(0), model.control_unit(3)])
    if with_names:
        lexicon.know_names(written_strings(model))
    return lexicon
