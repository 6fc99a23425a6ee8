"""The ways to cut a corpus into units. They take seconds, so every run does them afresh."""

import io
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import click
from corpus import Lines, Rewrite, Side, detokenise, to_bytes, to_lines
from vocabulary import Bitext, Sentences, number, units_by_id


def bpe(*arguments: object, lines: Lines | None = None) -> Lines:
    """Pipe `lines` through the `bpe` on the PATH."""
    command = ["bpe", *map(str, arguments)]
    try:
        result = subprocess.run(command, input=to_bytes(lines or []), capture_output=True)
    except FileNotFoundError:
        raise click.ClickException("there is no bpe command on the PATH") from None
    if result.returncode:
        raise click.ClickException(f"bpe {arguments[0]} failed:\n{result.stderr.decode().strip()}")
    return to_lines(result.stdout)


def through_bpe(side: Side, *arguments: object) -> Side:
    return side.rewritten(lambda lines: bpe(*arguments, lines=lines))


def join_and_detokenise(lines: Lines, language: str) -> Lines:
    return detokenise(bpe("decode", lines=lines), language)


def decode_raw(lines: Lines, codes: Path) -> Lines:
    return bpe("decode", "-c", codes, lines=lines)


def decode_pieces(lines: Lines, pieces: object) -> Lines:
    return [pieces.decode_pieces(line.split()) for line in lines]


def apply_with_dropout(commands: list[list], probability: float, seed: int) -> Bitext:
    """Run each side's `bpe apply --ids`. Their seeds differ, so that their draws do."""
    source, target = (
        bpe(*command, "--dropout", probability, "--seed", seed + side)
        for side, command in enumerate(commands)
    )
    return tuple(Sentences.of(map(int, line.split()) for line in ids) for ids in (source, target))


@dataclass(frozen=True)
class Segmented:
    """A corpus in units. Worker processes call its functions, so they must pickle."""

    source: Side
    target: Side
    decode: Rewrite  # from the target's units to detokenised text
    max_units: int | None = None  # on each side; the rarer ones become <unk>
    resample: Callable[[float, int], Bitext] | None = None  # from a dropout and a seed

    def vocabulary(self, side: Side) -> Lines:
        counts = bpe("vocab", lines=side.train)[: self.max_units]
        return bpe("export", "--to", "opennmt", "--vocabulary", "-", lines=counts)

    def numbered(self, side: Side) -> tuple[list[str], Sentences]:
        """This side's units by id, and its training text."""
        units = units_by_id(self.vocabulary(side))
        return units, number(side.train, units)


@dataclass
class Segmenter:
    source: Side
    target: Side
    scratch: Path
    transliterate: str | None = None

    @cached_property
    def tokenised(self) -> tuple[Side, Side]:
        return self.source.tokenised(), self.target.tokenised()

    def words(self, size: int) -> Segmented:
        return Segmented(*self.tokenised, partial(detokenise, language=self.target.language), size)

    def characters(self, _size: None) -> Segmented:
        return self._each_side(lambda side: through_bpe(side, "ngrams", "-n", 1))

    def bigrams(self, shortlist: int) -> Segmented:
        def cut(side: Side) -> Side:
            words = self._file(bpe("vocab", lines=side.train))
            options = ["--vocabulary", words, "--shortlist", shortlist]
            return through_bpe(side, "ngrams", "-n", 2, *options)

        return self._each_side(cut)

    def separate_bpe(self, merges: int) -> Segmented:
        def cut(side: Side) -> Side:
            codes = self._file(bpe("learn", "-s", merges, lines=side.train))
            units = bpe("vocab", lines=bpe("apply", "-c", codes, lines=side.train))
            return through_bpe(side, "apply", "-c", codes, "--vocabulary", self._file(units))

        return self._each_side(cut)

    def joint_bpe(self, merges: int) -> Segmented:
        return self._applied(self._joint_commands(merges))

    def joint_bpe_with_dropout(self, merges: int) -> Segmented:
        """As `joint_bpe`, and with its vocabularies: `--ids` keeps dropout inside them."""
        commands = self._joint_commands(merges)
        text = self._applied(commands)
        numbering = [
            [*command, "-i", self._file(plain.train), "--ids", self._file(text.vocabulary(cut))]
            for command, plain, cut in zip(
                commands, self.tokenised, (text.source, text.target), strict=True
            )
        ]
        return replace(text, resample=partial(apply_with_dropout, numbering))

    def raw(self, ids: int) -> Segmented:
        texts = self._training_files(self.source, self.target)
        codes = self._file([])
        bpe("learn", "--scheme", "raw", "--vocab-size", ids, "-i", *texts, "-o", codes)
        return self._untokenised(
            lambda lines: bpe("apply", "-c", codes, lines=lines),
            partial(decode_raw, codes=codes),
        )

    def sentencepiece(self, ids: int) -> Segmented:
        import sentencepiece

        model = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(self.source.train + self.target.train),
                model_writer=model,
                model_type="bpe",
                vocab_size=ids,
                hard_vocab_limit=False,
                # As in `raw`, nothing is unknown and nothing is rewritten: NFKC would turn the
                # references' "…" into "...", which costs BLEU.
                byte_fallback=True,
                normalization_rule_name="identity",
                minloglevel=2,
            )
        except RuntimeError as error:
            raise click.ClickException(f"SentencePiece failed: {error}") from None
        pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
        return self._untokenised(
            lambda lines: [" ".join(pieces.encode(line, out_type=str)) for line in lines],
            partial(decode_pieces, pieces=pieces),
        )

    def _untokenised(self, cut: Rewrite, decode: Rewrite) -> Segmented:
        return Segmented(self.source.rewritten(cut), self.target.rewritten(cut), decode)

    def _joint_commands(self, merges: int) -> list[list]:
        """Learn joint codes, and return the arguments that apply them to each side."""
        codes, *vocabularies = (self._file([]) for _ in range(3))
        options = ["-s", merges, "-o", codes, "--write-vocabulary", *vocabularies]
        if self.transliterate:
            options.append(f"--transliterate={self.transliterate}")
        bpe("joint-learn", "-i", *self._training_files(*self.tokenised), *options)
        return [["apply", "-c", codes, "--vocabulary", each] for each in vocabularies]

    def _applied(self, commands: list[list]) -> Segmented:
        sides = zip(self.tokenised, commands, strict=True)
        return self._marked(*(through_bpe(side, *command) for side, command in sides))

    def _each_side(self, cut: Callable[[Side], Side]) -> Segmented:
        return self._marked(*map(cut, self.tokenised))

    def _marked(self, source: Side, target: Side) -> Segmented:
        """Text in which `@@` marks the units that do not end a word."""
        return Segmented(source, target, partial(join_and_detokenise, language=target.language))

    def _training_files(self, source: Side, target: Side) -> list[Path]:
        return [self._file(source.train), self._file(target.train)]

    def _file(self, lines: Lines) -> Path:
        """Each has a name of its own, since some are read again throughout training."""
        with tempfile.NamedTemporaryFile(dir=self.scratch, delete=False) as file:
            file.write(to_bytes(lines))
        return Path(file.name)
