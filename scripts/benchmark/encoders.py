"""Time encoding beside the peers, with our own codes or a published model. Linux only.

\b
python scripts/benchmark/encoders.py en.txt ja.txt --model chars --model tokenizer.json
python scripts/benchmark/encoders.py en.txt --model o200k_base.tiktoken --calls

A model is a tokenizer.json, a rank file or a SentencePiece model; or `chars` or `raw`, to learn one
from each text. Peers that cannot read its file get it as `bpe export` writes it.
"""

import contextlib
import functools
import os
import shlex
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
from run import HEADER, print_row, report, use_this_python
from suites import (
    LEARN,
    MERGES,
    PEER,
    PYTHON,
    THREADS,
    check_same,
    faster,
    has_few_spaces,
    shell,
    within,
)
from timing import Program, run_in_turns

from bpe_cli.formats.models import read_model
from bpe_cli.reporter import Reporter
from bpe_cli.streams.fileset import FileSet

LEARNED = ["chars", "raw"]
FAST_PEERS = ["gigatoken", "tokenizers", "snaptokens", "fastokens", "splintr"]
OWNERS_LEADS = {"tiktoken": 10, "sentencepiece": 15}
CALLS = ["encode", "encode_batch", "flat", "decode", "decode_batch"]
CALL_BYTES = 10_000_000
CALLER = f"{PYTHON} {shlex.quote(str(Path(__file__).resolve().with_name('calls.py')))}"


@click.command(help=__doc__)
@click.argument("texts", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True))
@click.option("--model", "models", multiple=True, default=["chars"], show_default=True)
@click.option("--peer", "peers", multiple=True, type=click.Choice([*FAST_PEERS, *OWNERS_LEADS]))
@click.option("--calls", is_flag=True, help="Time Tokenizer's methods, and not whole processes.")
@click.option("--runs", default=3, show_default=True, help="Runs of bpe and the closest peers.")
@click.option("--json", "json_file", type=click.File("a"), help="Append each row, for chart.py.")
def main(texts, models, peers, calls, runs, json_file):
    use_this_python()
    print_row(HEADER)
    print_row(["---"] * len(HEADER))
    missed = 0
    for model in [model if model in LEARNED else Path(model).resolve() for model in models]:
        for text in texts:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                os.symlink(text, "text")
                shell("grep -m 1 . text > line")
                files = files_for(model)
                files = {name: files[name] for name in files if name in (peers or files)}
                race = in_python if calls else as_processes
                for comparison in race(model, files, runs):
                    report(Path(text).stem, comparison, json_file)
                    missed += comparison.met is False
    print(f"\nTargets missed: {missed}")


def files_for(model):
    """Make the file `model`, and return each peer's arguments for the same model."""
    files = dict.fromkeys(FAST_PEERS, "tokenizer.json")
    if model == "chars":  # only tokenizers can run it, so the rest get as many byte-level merges
        shell(f"{LEARN} -i text -o model && head -c 50000000 text | sed '$d' > part")
        shell("bpe apply -c model -i part | bpe vocab -o units")
        shell("bpe export --to huggingface -c model --alphabet-from units -o words.json")
        shell(f"{LEARN} --scheme gpt2 -i text | bpe export --to huggingface -c - -o tokenizer.json")
        return files | {"tokenizers": "words.json"}
    if model == "raw":
        shell(f"bpe learn --scheme raw --vocab-size {MERGES} -i text -o model")
        shell("bpe export --to sentencepiece -c model -o model.spm")
        shell("bpe export --to huggingface -c model -o tokenizer.json")
        return {"tokenizers": "tokenizer.json", "sentencepiece": "model.spm"}
    os.symlink(model, "model")
    kind, pattern, _ = describe(model)
    if kind == "huggingface":
        os.symlink(model, "tokenizer.json")
        return files
    shell("bpe export --to huggingface -c model -o tokenizer.json")
    if kind == "sentencepiece":
        return files | {"sentencepiece": "model"}
    Path("pattern").write_text(pattern, encoding="utf-8")
    if model.stem in ("r50k_base", "cl100k_base", "o200k_base"):  # which it knows by their names
        files["gigatoken"] = shlex.quote(str(model))
    return files | {"tiktoken": "model"}


@functools.cache
def describe(path):
    """Return a published model's format, its first pattern and its number of ids."""
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory counts its parent's
        return pool.submit(_describe, path).result()


def _describe(path):
    model = read_model(path, None, FileSet(), Reporter())
    patterns = [split.pattern for split in model.splitter.splits] or [None]
    return model.origin.format, patterns[0], model.units.id_limit()


def encoder(name, before, after, **options):
    """A program that reads `text`, and is also timed on one line."""
    return Program(name, f"{before} text {after}", start=f"{before} line {after}", **options)


def as_processes(model, files, runs):
    name = "apply" if model == "chars" else f"apply, {getattr(model, 'name', model)}"
    ids = "" if model in LEARNED else "--ids"
    ours = encoder(name, f"bpe apply -c model {ids} -i", "-o out")
    peers = []
    for peer, file in files.items():
        program = {"sentencepiece": "sentencepiece_apply"}.get(peer, peer)
        threads = THREADS if peer in OWNERS_LEADS else ""
        peers.append(encoder(peer, f"{PEER} {program}", f"{file} {threads} out", checked=False))
        if not peers[-1].can_start():
            print(f"{peers.pop().name} cannot run {model}", file=sys.stderr)
    normalized = list(normalizing()) if model == "raw" else []
    run_in_turns([ours, *peers, *normalized], 1)
    fastest = min(peer.median for peer in peers)
    close = [peer for peer in peers if peer.median < min(1.3 * fastest, 8 * ours.median)]
    run_in_turns([ours, *close, *normalized], runs - 1)
    check_same(ours)

    lead = 2.5 if model == "chars" and os.path.getsize("text") >= 10**9 else 2
    leads = dict(OWNERS_LEADS)
    if model == "raw" and has_few_spaces("text"):
        leads["sentencepiece"] = 20
    yield from (faster(ours, peer, leads.get(peer.name, lead)) for peer in peers)
    yield from (within(program, ours, 1.2) for program in normalized)
    for peer in peers:
        if peer.name == "gigatoken" and ids and describe(model)[2] >= 200_000:
            yield within(ours.on_one_line(), peer.on_one_line(), 0.5)


def normalizing():
    for form in ("nfc", "nfkc"):
        shell(f"bpe learn --scheme raw --normalize {form} --vocab-size {MERGES} -i text -o {form}")
        yield encoder(f"apply, raw {form}", f"bpe apply -c {form} -i", "-o out")


def in_python(model, files, runs):
    """Each call is timed in a new process, and so with an empty cache."""
    if model == "chars":
        raise click.UsageError("chars codes have no ids, so --calls needs another model")
    shell(f"head -c {CALL_BYTES} text | sed '$d' > lines")
    for call in CALLS:
        ours = Program(f"{call}, {getattr(model, 'name', model)}", f"{CALLER} bpe model {call}")
        peers = [
            Program(peer, f"{CALLER} {peer} {file} {call}", slow=peer in OWNERS_LEADS)
            for peer, file in files.items()
            if peer in ("tokenizers", *OWNERS_LEADS)
        ]
        run_in_turns([ours, *peers], runs, with_slow=True)
        yield from (faster(ours, peer, 2) for peer in peers)


if __name__ == "__main__":
    main()
