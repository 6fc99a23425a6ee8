"""Time one library's calls on each of the lines in the file `lines`, for encoders.py.

python calls.py LIBRARY MODEL CALL

It leaves the seconds in the file `seconds`, and the number of results in `out`.
"""

import os
import sys
from functools import partial
from pathlib import Path
from time import perf_counter

from peers import tiktoken_encoding

THREADS = len(os.sched_getaffinity(0))


def bpe(model):
    from bpe_cli import Tokenizer

    tokenizer = Tokenizer(model)
    return {
        "encode": tokenizer.encode,
        "encode_batch": tokenizer.encode_batch,
        "flat": lambda lines: tokenizer.encode_batch(lines, flat=True).offsets[1:],
        "decode": tokenizer.decode,
        "decode_batch": tokenizer.decode_batch,
    }


def tokenizers(model):
    """Its batch is of objects, which make no lists until asked. It decodes no batches."""
    from tokenizers import Tokenizer

    compiled = Tokenizer.from_file(model).compile()
    return {
        "encode": lambda line: compiled.encode(line).ids,
        "encode_batch": lambda lines: [each.ids for each in compiled.encode_batch(lines)],
        "flat": compiled.encode_batch,
        "decode": compiled.decode,
        "decode_batch": lambda rows: list(map(compiled.decode, rows)),
    }


def tiktoken(model):
    """A loop is quicker than its batches, which give each line to a thread."""
    encoding = tiktoken_encoding(model)
    return {
        "encode": encoding.encode_ordinary,
        "encode_batch": lambda lines: list(map(encoding.encode_ordinary, lines)),
        "flat": lambda lines: list(map(encoding.encode_to_numpy, lines)),
        "decode": encoding.decode,
        "decode_batch": lambda rows: list(map(encoding.decode, rows)),
    }


def sentencepiece(model):
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_file=model, num_threads=THREADS)
    return {
        **dict.fromkeys(["encode", "encode_batch", "flat"], processor.encode),
        **dict.fromkeys(["decode", "decode_batch"], processor.decode),
    }


def in_a_loop(function, items):
    for item in items:
        function(item)
    return items


def main(library, model, call):
    calls = globals()[library](model)
    calls["decode"](calls["encode"]("A first call builds tables."))
    items = Path("lines").read_bytes().decode().split("\n")[:-1]
    if call.startswith("decode"):  # the ids are the same, and ours come quickest
        items = bpe("model")["encode_batch"](items)
    timed = partial(in_a_loop, calls[call]) if call in ("encode", "decode") else calls[call]
    start = perf_counter()
    results = timed(items)
    Path("seconds").write_text(str(perf_counter() - start))
    Path("out").write_text(str(len(results)))


if __name__ == "__main__":
    main(*sys.argv[1:])
