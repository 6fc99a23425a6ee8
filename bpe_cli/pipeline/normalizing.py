"""A model's normaliser and added tokens, compiled to the stages that rewrite a block.

Each added token becomes a mark of four bytes, which holds its index among the added tokens. Later
stages copy the marks, and treat each stretch of text between them on its own.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial

from bpe_cli.errors import TextError
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.model.added_tokens import AddedToken
from bpe_cli.model.normalizers import (
    Normalizer,
    SentencePieceRules,
    Spaces,
    Step,
    UnicodeForm,
    writes_space_for_mark,
)
lazy from bpe_cli.kernels.normalize.added_tokens import TokenStage, TokenTable
lazy from bpe_cli.kernels.normalize.sentencepiece_rules import Rules, RulesStage
lazy from bpe_cli.kernels.normalize.spaces import SpacesStage, space_prefixes
lazy from bpe_cli.kernels.normalize.stage import Stage
lazy from bpe_cli.kernels.normalize.unicode_forms import FormStage, FormTable

MakeStage = Callable[[], "Stage"]

SOME_MARK = b"\xfe\x80\x80\x80"


class Normalizing:
    """One thread's stages. A block is whole records, and keeps their number.

    Two line ends may change, so that the text reads as what it has become: a last line that becomes
    empty gains an LF, and a line that comes to end in a CR of its own gets CRLF for LF.
    """

    def __init__(self, stages: Sequence[MakeStage]) -> None:
        self._stages = [make() for make in stages]
        if len(stages) == 1:  # on one short text, the method below would take longer than the stage
            self.rewrite = self._stages[0].rewrite  # type: ignore[method-assign]

    @property
    def specials_as_text(self) -> int:
        """How many special tokens `rewrite` has left as text so far."""
        return sum(stage.specials_as_text for stage in self._stages)

    def rewrite(self, block: Buffer) -> Buffer:
        """The block itself if nothing changes, or else a buffer that the next call reuses."""
        text = block
        try:
            for stage in self._stages:
                text = stage.rewrite(text)
        except TextError:
            self.origins(block)  # raises it again, with the offset in the block as it was given
            raise
        return text

    def origins(self, block: Buffer) -> tuple[Buffer, Sequence[int]]:
        """The rewritten text, and the offset in `block` of each of its bytes and of its end.

        All that replaces some text has the offset at which that text starts.
        """
        text, origins = block, None
        for stage in self._stages:
            try:
                rewritten = stage.trace(text, origins)
            except TextError as error:
                error.offset = _offsets(block, origins)[error.offset]
                raise error from None
            if rewritten is not text:
                text, origins = rewritten, stage.origins
        return text, _offsets(block, origins)


def _offsets(block: Buffer, origins: Buffer | None) -> Sequence[int]:
    return range(block.size + 1) if origins is None else memoryview(origins.read()).cast("q")


def compile_normalizing(
    normalizer: Normalizer,
    pre_tokenizer_steps: Normalizer,
    added: Sequence[AddedToken],
    allow_special: bool,
    documents: bool,
) -> Callable[[], Normalizing] | None:
    """Build the tables that threads share. The result makes a thread's own stages, if any.

    The order is that of tokenizers: added tokens that are not `normalized`, the normaliser, the
    other added tokens, and the steps that belong to the pre-tokenizer.
    """
    stages = _compile_steps(normalizer, documents)
    if added:
        before, after = _compile_tokens(added, normalizer, allow_special, documents)
        stages = before + stages + after
    stages += _compile_steps(pre_tokenizer_steps, documents)
    return partial(Normalizing, stages) if stages else None


def _compile_tokens(
    added: Sequence[AddedToken], normalizer: Normalizer, allow_special: bool, documents: bool
) -> tuple[list[MakeStage], list[MakeStage]]:
    """The stages that come before the normaliser, and those that come after it."""

    def stage(texts: list[bytes], comes_first: bool, strips_spaces: bool) -> MakeStage:
        table = TokenTable(texts, added, allow_special, comes_first, strips_spaces)
        return partial(TokenStage, table, documents)

    plain = [b"" if token.normalized else token.text.encode() for token in added]
    normal = [token.text.encode() if token.normalized else b"" for token in added]
    # The first stage also refuses marks in the input, so it may be needed without any token.
    needs_first = any(plain) or bool(normalizer) or not any(normal)
    before = [stage(plain, comes_first=True, strips_spaces=True)] if needs_first else []
    if not any(normal):
        return before, []
    strips_spaces = not any(map(writes_space_for_mark, normalizer))
    return before, [stage(normalized(normal, normalizer), not before, strips_spaces)]


def normalized(texts: list[bytes], normalizer: Normalizer) -> list[bytes]:
    """Each text as it would be between two added tokens of a document."""
    block = Buffer(SOME_MARK + SOME_MARK.join(texts))
    normalizing = Normalizing(_compile_steps(normalizer, documents=True))
    return normalizing.rewrite(block).read().split(SOME_MARK)[1:]


def _compile_steps(steps: Normalizer, documents: bool) -> list[MakeStage]:
    return [_compile_step(step, documents) for step in steps if step != Spaces()]


def _compile_step(step: Step, documents: bool) -> MakeStage:
    match step:
        case UnicodeForm(name):
            return partial(_compile_form(name), documents)
        case SentencePieceRules(charsmap, protected, dummy_prefix, remove_extra_spaces, as_suffix):
            rules = Rules(charsmap, protected, remove_extra_spaces, documents)
            return partial(RulesStage, rules, dummy_prefix, as_suffix)
        case Spaces(prefix, marks, collapse):
            prefixes = space_prefixes(marks, collapse, documents)
            return partial(SpacesStage, prefixes, prefix, marks, collapse, documents)


@cache
def _compile_form(name: str) -> Callable[[bool], Stage]:
    return partial(FormStage, FormTable(name))
