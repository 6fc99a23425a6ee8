"""The first stages of a model, which take a block of records to its words and their pieces."""

from collections.abc import Callable
from typing import NamedTuple

from bpe_cli.kernels.scan.scanner import Scanner
from bpe_cli.model.model import Model
lazy from bpe_cli.kernels.split.spans import Cutter
lazy from bpe_cli.pipeline.normalizing import Normalizing, compile_normalizing
lazy from bpe_cli.pipeline.splitting import compile_splits, space_scanner

type NewCutter = Callable[[], Cutter]
type NewNormalizing = Callable[[], Normalizing]

SLOW_PATTERN = "the model's pattern has no kernel, so it runs in the regex package, more slowly"


class WordFinder(NamedTuple):
    """Threads share one. Each makes its own normalising stages and cutters from it."""

    scanner: Scanner
    new_normalizing: NewNormalizing | None = None
    has_added_tokens: bool = False  # whether normalising can mark any in the text
    splitters: tuple[NewCutter, ...] = ()  # they cut words into pieces
    is_slow: bool = False  # a pattern has no kernel

    @classmethod
    def of(cls, model: Model, documents: bool = False) -> WordFinder:
        splitter = model.splitter
        finder = cls(Scanner(splitter.tabs_in_words, documents))
        if splitter.keeps_spaces:
            if splitter.splits or model.alphabet.bytewise:
                scanner, cutters, is_slow = compile_splits(splitter.splits, documents)
                finder = cls(scanner, splitters=tuple(cutters), is_slow=is_slow)
            else:
                finder = cls(space_scanner(documents, splitter.glued))
        if not (model.normalizer or splitter.steps or model.added_tokens):
            return finder
        stages = compile_normalizing(
            model.normalizer, splitter.steps, model.added_tokens, model.allow_special, documents
        )
        return finder._replace(new_normalizing=stages, has_added_tokens=bool(model.added_tokens))

    @property
    def reads_lines(self) -> bool:
        """Whether its records end in LF, as opposed to documents."""
        return self.scanner.record_end == ord("\n")

    def normalizing(self) -> Normalizing | None:
        return None if self.new_normalizing is None else self.new_normalizing()
