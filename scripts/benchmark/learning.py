"""Time learning a byte-level model beside the peers, and extending a published one. Linux only.

\b
python scripts/benchmark/learning.py afresh mixed.txt --held-out test.txt
python scripts/benchmark/learning.py extending de.txt qwen.tiktoken tokenizer.json
python scripts/benchmark/learning.py savings languages/ SmolLM2/ model.spm

LEARNERS_PYTHON names the Python that has the `bench-learners` group.
"""

import contextlib
import itertools
import os
import shlex
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
from run import HEADER, print_row, report, use_this_python
from suites import LEARNER, Comparison, faster, within
from timing import Program, run_in_turns
from token_files import write_documents

import bpe_cli
from bpe_cli import Tokenizer
from bpe_cli.model import patterns
from bpe_cli.model.schemes import SCHEMES

SIZE = 65_536
NEW_MERGES = 8000
DOCUMENTS_BYTES = 10**8

existing = click.Path(exists=True, resolve_path=True, path_type=Path)
runs_option = click.option("--runs", default=3, show_default=True, help="Runs of each program.")


@click.group(help=__doc__)
@click.pass_context
def main(context):
    use_this_python()
    context.obj = context.with_resource(tempfile.TemporaryDirectory())


def start_table(header):
    """Also enter a temporary folder, now that the paths are resolved."""
    context = click.get_current_context()
    context.with_resource(contextlib.chdir(context.obj))
    print_row(header)
    print_row(["---"] * len(header))


def tokens(model, text, **options):
    return len(Tokenizer(model, **options).encode_batch(text, flat=True).ids)


def lines_of(path):
    return path.read_text(encoding="utf-8").splitlines()


@main.command()
@click.argument("text", type=existing)
@click.option("--held-out", required=True, type=existing, help="Count the tokens of this text.")
@click.option("--scheme", default="o200k", type=click.Choice(["cl100k", "o200k"]))
@click.option("--slow", is_flag=True, help="Also run bpeasy once, which takes minutes.")
@runs_option
def afresh(text, held_out, scheme, slow, runs):
    """Learn 65,536 ids from 100 MB of JSON Lines that are made of TEXT."""
    start_table(HEADER)
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory counts its parent's
        pool.submit(write_documents, text, DOCUMENTS_BYTES, Path("documents")).result()
    (split,) = SCHEMES[scheme].splitter.splits
    options = f"--scheme {scheme} --vocab-size {SIZE} --field text -i documents -o out"
    ours = Program(f"learn --scheme {scheme}", f"bpe learn {options} && ln -f out ours")
    arguments = f"documents {SIZE - 1} {shlex.quote(split.pattern)} out"  # we add a special token
    rustbpe = Program("rustbpe", f"{LEARNER} rustbpe {arguments} && ln -f out theirs")
    bpeasy = Program("bpeasy", f"{LEARNER} bpeasy {arguments}", slow=True)
    gigatoken = Program("gigatoken", f"{LEARNER} gigatoken_learn documents {SIZE - 1} out > log")
    run_in_turns([ours, rustbpe, bpeasy, gigatoken], runs, with_slow=slow)

    memory = ours.megabytes / rustbpe.megabytes
    whole = [held_out.read_text(encoding="utf-8")]
    excess = tokens("ours", whole) / tokens("theirs", whole, scheme=scheme) - 1
    comparisons = [
        faster(ours, rustbpe, 12),
        Comparison(ours, rustbpe, f"{memory:.2f}x the memory", "within 0.5x", memory <= 0.5),
        Comparison(ours, rustbpe, f"{excess:+.3%} tokens", "within 0.2%", abs(excess) <= 0.002),
        faster(ours, bpeasy, 1),
        faster(ours, gigatoken, 1),
    ]
    for comparison in filter(None, comparisons):
        report(text.stem, comparison, None)


@main.command()
@click.argument("text", type=existing)
@click.argument("models", nargs=-1, required=True, type=existing)
@runs_option
def extending(text, models, runs):
    """Add 8,000 merges of TEXT to each of the MODELS, which are files, and learn as many afresh."""
    start_table(HEADER)
    os.symlink(text, "text")
    learn = f"bpe learn -s {NEW_MERGES} -i text -o out"
    new = Program("learn --scheme cl100k", f"{learn} --scheme cl100k")
    extensions = [
        Program(f"extend {model.name}", f"{learn} --continue-from {shlex.quote(str(model))}")
        for model in models
    ]
    run_in_turns([new, *extensions], runs, with_slow=False)
    for program in extensions:
        report(text.stem, within(program, new, 3), None)


@main.command()
@click.argument("folder", type=existing)
@click.argument("models", nargs=-1, required=True, type=existing)
@click.option("--language", "languages", multiple=True, default=["fi", "ta"], show_default=True)
@click.option("--replace-pattern", is_flag=True, help="Give each model o200k's.")
def savings(folder, models, languages, replace_pattern):
    """Extend each of the MODELS with FOLDER's train.*, and count the tokens of its test.*."""
    start_table(["model", "language", "new ids", "tokens before", "after", "saved", "in English"])
    english = lines_of(folder / "test.en")
    for number, (model, language) in enumerate(itertools.product(models, languages)):
        new = f"model{number}"
        options = {"symbols": NEW_MERGES, "pattern": patterns.O200K if replace_pattern else None}
        bpe_cli.learn(folder / f"train.{language}", new, continue_from=model, **options)
        test = lines_of(folder / f"test.{language}")
        before, after = tokens(model, test), tokens(new, test)
        counts = [f"{n:,}" for n in (len(Tokenizer(new)) - len(Tokenizer(model)), before, after)]
        change = tokens(new, english) / tokens(model, english) - 1
        print_row([model.name, language, *counts, f"{1 - after / before:.1%}", f"{change:+.2%}"])


if __name__ == "__main__":
    main()
