"""What gets an id besides the merges: the fixed entries and terms of raw codes, and characters."""

from collections.abc import Iterable, Sequence

from bpe_cli.errors import BpeError, quoted
from bpe_cli.formats.codes import with_entries
from bpe_cli.kernels.base.memory import Buffer
from bpe_cli.kernels.formats.raw_entries import FIRST_ENTRIES, term_problem
from bpe_cli.kernels.learn.first_pairs import symbol_counts, symbol_names
from bpe_cli.kernels.learn.pairs import PairIndex
from bpe_cli.model.model import Model
from bpe_cli.pipeline.words import WordFinder
lazy from bpe_cli.kernels.learn.parity import ParityChooser


def with_terms(model: Model, terms: Sequence[str]) -> Model:
    """Append the terms that are new. Codes without entries get the fixed ones around them."""
    after = [] if model.units else [f"char {basic}".encode() for basic in model.fixed_units]
    model = model if model.units else with_entries(model, FIRST_ENTRIES)
    old_terms, taken = set(model.glossary.terms), {name for name, _, _ in model.units.rows()}
    if normalizing := WordFinder.of(model).normalizing():  # or else no text would hold them
        terms = [normalizing.rewrite(Buffer(term.encode())).read().decode() for term in terms]
    new_terms = [term for term in dict.fromkeys(terms) if term not in old_terms]
    for term in new_terms:
        if problem := "it is another unit already" if term in taken else term_problem(term):
            raise BpeError(f"the term {quoted(term)} cannot be stored in raw codes: {problem}")
    return with_entries(model, [*(b"term " + term.encode() for term in new_terms), *after])


def lacks_id(character: str, model: Model) -> bool:
    """Whether the character has no id, and could have one. No SentencePiece model holds a NUL."""
    units = model.units
    is_taken = units.id_of(character) is not None or units.index(character, reserved=True)
    return not is_taken and character != "\0"


def all_characters(index: PairIndex, names: Iterable[str], known: Model, parts: int) -> list[bytes]:
    """Without byte fallback, a character that has no id is lost. The most frequent come first."""
    counts = dict.fromkeys(sorted(name for name in names if lacks_id(name, known)), 0)
    paired = symbol_names(index)
    for part in symbol_counts(index, parts):
        for symbol, count in part.items():
            if paired[symbol] in counts:
                counts[paired[symbol]] += count
    return [b"char " + name.encode() for name in sorted(counts, key=lambda name: -counts[name])]


class Characters:
    """With byte fallback, these are the characters that wait for an id.

    An id saves each occurrence all its bytes but one, and a merge saves one unit for each
    occurrence, so they go in the order of those savings.
    """

    def __init__(
        self, index: PairIndex, known: Model, least_count: int, parity: ParityChooser | None
    ) -> None:
        """With `parity`, an id also shortens the development texts that hold its character."""
        names = symbol_names(index)
        is_new = [name not in " \t\n" and lacks_id(name, known) for name in names]
        languages = 1 if parity is None else parity.count
        parts = [
            [
                (count, count * (len(names[symbol].encode()) - 1), names[symbol])
                for symbol, count in counts.items()
                if is_new[symbol]
            ]
            for counts in symbol_counts(index, 1 if parity is None else 2 * languages)
        ]
        # For each language, each character's saving and code point, with the first to go last.
        self._queues = [
            sorted([(saving, -ord(name)) for count, saving, name in part if count >= least_count])
            for part in parts[:languages]
        ]
        # For each character, the development texts and what it saves them.
        self._waiting: dict[bytes, list[tuple[int, int]]] = {
            chr(-code).encode(): [] for queue in self._queues for _, code in queue
        }
        self._parity = parity
        for language, part in enumerate(parts[languages:]):
            for _, saving, name in part:
                self._waiting.get(name.encode(), []).append((language, saving))

    def entries(self, merges: Iterable[tuple[bytes, int, int]]) -> list[bytes]:
        """Each merge, after the characters that save as much in its language, or that it uses."""
        entries: list[bytes] = []
        for line, count, language in merges:
            if self._waiting:
                queue = self._queues[language]
                while queue and queue[-1][0] >= count:
                    self._admit(chr(-queue.pop()[1]).encode(), entries)
                for symbol in line.split(b" "):
                    if symbol in self._waiting:
                        self._admit(symbol, entries)
            entries.append(b"merge " + line)
        return entries

    def last_entries(self) -> list[bytes]:
        """Those that are left when the pairs have run out."""
        entries: list[bytes] = []
        for _, code in sorted((each for queue in self._queues for each in queue), reverse=True):
            self._admit(chr(-code).encode(), entries)
        return entries

    def _admit(self, character: bytes, entries: list[bytes]) -> None:
        if character in self._waiting:
            for language, saving in self._waiting.pop(character):
                assert self._parity is not None
                self._parity.shorten(language, saving)
            entries.append(b"char " + character)
