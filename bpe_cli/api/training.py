"""Learning codes from Python."""

import itertools
import json
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

lazy import msgspec

from bpe_cli.api.arguments import Warner, plain
from bpe_cli.api.tokenizer import Tokenizer
from bpe_cli.errors import quoted
from bpe_cli.jobs.runner import Job
from bpe_cli.learning.files import learn_to_files
from bpe_cli.learning.recipe import LearnOptions
from bpe_cli.learning.trainer import as_model
from bpe_cli.reporter import describe_merges
from bpe_cli.streams.inputs import Source, as_sources
from bpe_cli.system import worker_count

Path = str | os.PathLike[str]


def learn(
    paths: Source | Iterable[Source] = (),
    output: Path | None = None,
    *,
    texts: Iterable[str] | None = None,
    write_vocabulary: Path | Iterable[Path] = (),
    verbose: bool = False,
    num_workers: int = -1,
    **options: Any,
) -> Tokenizer:
    """Learn codes as `bpe learn` does, or with `write_vocabulary` as `bpe joint-learn` does.

        tokenizer = learn(["train.en", "train.de"], "codes", scheme="raw", vocab_size=32000)

    Each input is a path, an open file, lines, or a Counter of words. In their place, `texts` are
    documents, which are read once and not kept. The options are named like the commands', with
    underscores. `verbose` logs each merge to the "bpe_cli" logger.
    """
    options = plain(options | {"num_workers": num_workers})
    num_workers = options.pop("num_workers")
    sources = _sources(paths)
    if texts is not None:
        if sources or any(map(options.get, ["field", "whole", "columns", "dict_input", "parity"])):
            raise TypeError("texts go with no other input, and with no option that finds records")
        sources, options["field"] = [cast(Source, _JsonLines(texts))], "text"
    are_counts = [isinstance(source, Mapping) for source in sources]
    if any(are_counts):
        if not (all(are_counts) or options.get("dict_input")):
            raise TypeError("word counts and running text cannot be learned from together")
        options["dict_input"] = True
    for several in options.keys() & {"glossary_file", "parity"}:
        options[several] = as_sources(options[several] or ())
    alone = isinstance(write_vocabulary, str | os.PathLike)
    vocabulary_paths: Any = [write_vocabulary] if alone else write_vocabulary
    learned = learn_to_files(
        sources,
        None if output is None else os.fspath(output),
        [os.fspath(path) for path in vocabulary_paths],
        LearnOptions(**options),
        Job(worker_count(num_workers), _MergeLogger() if verbose else Warner()),
    )
    return Tokenizer._of(as_model(learned), num_workers)


def _sources(given: Source | Iterable[Source]) -> list[Source]:
    """A list of strings is one of paths, but a generator of strings is one input's lines."""
    if not isinstance(given, Iterator) or hasattr(given, "read"):
        return as_sources(given)
    first = list(itertools.islice(given, 1))
    items: Any = itertools.chain(first, given)
    if not (first and isinstance(first[0], str)):
        return list(items)
    if os.path.isfile(first[0]):
        raise TypeError(
            f"a generator gives lines, but {quoted(first[0])} is a file's name too; "
            "give paths as a list, or the lines as [lines]"
        )
    return [items]


class _JsonLines:
    """The texts as a file of JSON Lines, so that they take the path of any other documents."""

    name = "texts"

    def __init__(self, texts: Iterable[str]) -> None:
        if isinstance(texts, str):
            raise TypeError("texts must be an iterable of strings, not one string")
        self._texts = iter(texts)

    def read(self, size: int) -> bytes:
        records = []
        for text in self._texts:
            if not isinstance(text, str):
                raise TypeError(f"texts must be strings, not {type(text).__name__}")
            records.append({"text": str(text)})
            if (size := size - len(text) - 16) <= 0:
                break
        try:
            return msgspec.json.Encoder().encode_lines(records)
        except UnicodeEncodeError:  # a lone surrogate, which JSON can hold only as an escape
            return "".join(json.dumps(record) + "\n" for record in records).encode()


class _MergeLogger(Warner):
    def merged(self, first_rank: int, merges: Sequence[tuple[bytes, int]]) -> None:
        for line in describe_merges(first_rank, merges):
            logging.getLogger("bpe_cli").info(line)
