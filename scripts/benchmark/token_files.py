"""Time the way from documents to token files beside the peers, and check the bytes. Linux only.

\b
python scripts/benchmark/token_files.py en.txt ja.txt source_code.txt --model tokenizer.json

Each text becomes JSON Lines of 50 MB and of a gigabyte. One that is too short is extended as
synthesize.py does it.
"""

import contextlib
import json
import os
import random
import shlex
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import synthesize
from run import HEADER, print_row, report, use_this_python
from suites import LEARN, PYTHON, THREADS, Comparison, check_same, faster, shell, within
from timing import Program, run_in_turns

PEER = f"{PYTHON} {shlex.quote(str(Path(__file__).resolve().with_name('token_peers.py')))}"
PEERS = ["gigatoken", "tokenizers", "snaptokens", "fastokens"]
SIZES = {"50 MB": 50 * 10**6, "1 GB": 10**9}
DOCUMENT_BYTES = 4000
END = "<|endoftext|>"

existing = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("texts", nargs=-1, required=True, type=existing)
@click.option("--model", required=True, type=existing, help=f"A tokenizer.json that has {END}.")
@click.option("--size", "sizes", multiple=True, type=click.Choice(SIZES), default=list(SIZES))
@click.option("--peer", "peers", multiple=True, type=click.Choice(PEERS), default=PEERS)
@click.option("--runs", default=3, show_default=True, help="Runs of each program.")
@click.option("--documents", type=existing, help="Keep the JSON Lines in this folder, for reuse.")
@click.option(
    "--fairseq-preprocess",
    type=existing,
    help="Instead, race this program, after subword-nmt, from each text to fairseq's files.",
)
def main(texts, model, sizes, peers, runs, documents, fairseq_preprocess):
    use_this_python()
    print_row(HEADER)
    print_row(["---"] * len(HEADER))
    missed = 0
    for text in texts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            if fairseq_preprocess:
                rows = [(text.stem, to_fairseq(text, shlex.quote(str(fairseq_preprocess)), runs))]
            else:
                os.symlink(model, "tokenizer.json")
                rows = races(text, sizes, peers, runs, documents or Path())
            for name, comparison in rows:
                report(name, comparison, None)
                missed += comparison.met is False
    print(f"\nTargets missed: {missed}")


def races(text, sizes, peers, runs, folder):
    for size in sizes:
        path = folder / f"{text.stem}.{SIZES[size]}.jsonl"
        if not path.exists():
            with ProcessPoolExecutor(1) as pool:  # a child's peak memory counts its parent's
                pool.submit(write_documents, text, SIZES[size], path).result()
        for comparison in to_bin(shlex.quote(str(path)), peers, runs):
            yield f"{text.stem}, {size}", comparison


def write_documents(text, size, path):
    """Each document is some consecutive lines."""
    hidden = path.with_name(f".{path.name}")
    with open(text, encoding="utf-8") as source, open(hidden, "wb") as file:
        for copy in synthesize.large(source.read(size), random.Random(1)):
            rest, start = copy.replace(END, "").encode(), 0
            while start < len(rest) and file.tell() < size:
                stop = rest.find(b"\n", start + DOCUMENT_BYTES) + 1 or len(rest)
                record = {"id": file.tell(), "text": rest[start:stop].decode()}
                file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")
                start = stop
            if file.tell() >= size:
                break
    hidden.rename(path)


def to_bin(path, names, runs):
    added = json.loads(Path("tokenizer.json").read_text(encoding="utf-8"))["added_tokens"]
    end = next(token["id"] for token in added if token["content"] == END)
    dtype = "uint16" if max(token["id"] for token in added) < 1 << 16 else "uint32"
    options = f"-c tokenizer.json --field text --eos '{END}' -i {path} -o out"
    ours = Program("apply --to bin", f"bpe apply --to bin {options}")
    count = Program("count", f"bpe count {options}")
    peers = [Program(n, f"{PEER} {n} {path} tokenizer.json {end} {dtype} out") for n in names]
    run_in_turns([ours, count, *peers], runs, with_slow=False)
    check_same(ours, *peers)
    peers.sort(key=lambda peer: peer.median)
    memory = Comparison(ours, peers[0], f"{ours.megabytes:.0f} MB", "256 MB", ours.megabytes < 256)
    return [*(faster(ours, peer, 2) for peer in peers), memory, within(count, ours, 1)]


def to_fairseq(text, preprocess, runs):
    os.symlink(text, "text")
    shell(f"{LEARN} -i text -o codes")
    shell("bpe apply -c codes -i text | bpe vocab | bpe export --to fairseq --vocabulary - -o dict")
    ours = "bpe apply -c codes --ids dict --to fairseq -i text -o train"
    theirs = f"subword-nmt apply-bpe -c codes --num-workers {THREADS} -i text -o units && "
    theirs += f"{preprocess} --only-source --srcdict dict --trainpref units --destdir . "
    theirs += f"--workers {THREADS} > log"
    programs = [
        Program(name, f"{command} && mv train.bin out && rm train.idx", slow)
        for name, command, slow in [
            ("apply --to fairseq", ours, False),
            ("subword-nmt, fairseq-preprocess", theirs, True),
        ]
    ]
    run_in_turns(programs, runs, with_slow=True)
    check_same(*programs)
    return faster(*programs, 50)


if __name__ == "__main__":
    main()
