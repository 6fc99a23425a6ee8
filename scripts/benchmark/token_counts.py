"""Compare the raw scheme's token counts with those of SentencePiece's BPE, on held-back lines.

python scripts/benchmark/token_counts.py train.en train.ja --size 8000 --size 32000

SentencePiece has its defaults, with byte fallback and no normalisation. Where a text is too short
for a size, both get as many ids as bpe could learn.
"""

import io
from pathlib import Path

import click
from peers import sentencepiece_raw_learn
from run import print_row
from sentencepiece import SentencePieceProcessor
from suites import THREADS, has_few_spaces

import bpe_cli

HELD_BACK = 20  # one line in so many


@click.command(help=__doc__)
@click.argument("texts", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--size", "sizes", multiple=True, type=int, default=[8000, 32000])
def main(texts, sizes):
    header = ["text", "ids", "bpe", "sentencepiece", "ratio", "target"]
    print_row(header)
    print_row(["---"] * len(header))
    for text in texts:
        with text.open(encoding="utf-8-sig") as file:
            train = [line.removesuffix("\n") for line in file]
        test = train[::HELD_BACK]
        del train[::HELD_BACK]
        at_most = 1.02 if has_few_spaces(text) else 1.005
        for size in sizes:
            tokenizer = bpe_cli.learn([train], scheme="raw", vocab_size=size)
            ids = tokenizer.encode_batch(test, flat=True).ids
            if tokenizer.unk_id in ids:
                raise SystemExit(f"{text}: an unknown unit")
            model = io.BytesIO()
            sentencepiece_raw_learn(iter(train), len(tokenizer), THREADS, model)
            theirs = sum(
                map(len, SentencePieceProcessor(model_proto=model.getvalue()).encode(test))
            )
            ratio = len(ids) / theirs
            verdict = f"{at_most}: {'met' if ratio <= at_most else 'MISSED'}"
            counts = [f"{number:,}" for number in (len(tokenizer), len(ids), theirs)]
            print_row([text.name.replace("|", r"\|"), *counts, f"{ratio:.4f}", verdict])


if __name__ == "__main__":
    main()
