"""What is timed, the targets, and the checks on our output.

A suite runs in a folder where `text` is the corpus. It times its programs with `race`, and then
yields comparisons.
"""

import os
import shlex
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

from timing import Program, digest

MERGES = 32_000
THREADS = len(os.sched_getaffinity(0))
PYTHON = shlex.quote(sys.executable)
PEERS = shlex.quote(str(Path(__file__).resolve().with_name("peers.py")))
PEER = f"{PYTHON} {PEERS}"
# The `bench-learners` group has no wheels for this Python, so it is installed in an older one.
LEARNER = f"{shlex.quote(os.environ.get('LEARNERS_PYTHON', sys.executable))} {PEERS}"
APPLY = "bpe apply -c codes"
LEARN = f"bpe learn -s {MERGES}"

# `measure` names the figure, and `met` is None where there is no target.
Comparison = namedtuple("Comparison", "ours other measure target met")


def faster(ours, other, at_least=None):
    if not other.seconds:
        return None
    ratio = other.median / ours.median
    target = "" if at_least is None else f"{at_least}x"
    return Comparison(ours, other, f"{ratio:.2f}x faster", target, at_least and ratio >= at_least)


def within(ours, other, at_most=None):
    ratio = ours.median / other.median
    target = "" if at_most is None else f"within {at_most}x"
    return Comparison(ours, other, f"{ratio:.2f}x the time", target, at_most and ratio <= at_most)


def shell(command):
    subprocess.run(command, shell=True, check=True)


def check_same(*programs, as_file=None):
    digests = set().union(*(program.digests for program in programs))
    if len(digests | ({digest(as_file)} if as_file else set())) != 1:
        raise SystemExit(f"different output from {[program.name for program in programs]}")


def has_few_spaces(path):
    """As Japanese has."""
    with open(path, "rb") as text:
        sample = text.read(1 << 20)
    return sample.count(b" ") < len(sample) / 100


def prepare():
    shell(f"{LEARN} -i text -o codes && {APPLY} -i text -o segmented && gzip -1 < text > text.gz")
    shell("bpe vocab -i text -o words && bpe vocab -i segmented -o units")


def interfaces(name, command):
    """Our command from a file, a pipe and gzip, and on one worker."""
    return (
        Program(name, f"{command} -i text -o out"),
        Program(f"{name}, pipe", f"cat text | {command} > out"),
        Program(f"{name}, gzip", f"{command} -i text.gz -o out"),
        Program(f"{name}, 1 worker", f"{command} -i text -o out --num-workers 1"),
    )


def learn(race):
    ours, pipe, gzip, alone = interfaces("learn", LEARN)
    # The peers are told a vocabulary size: the merges and their own first symbols.
    symbols = set()
    with open("words", encoding="utf-8", newline="\n") as lines:
        for line in lines:
            word = line.rpartition(" ")[0]
            symbols.update(word, [word[-1] + "</w>"])
    characters = sum(len(symbol) == 1 for symbol in symbols)
    api = Program("learn_bpe", f"{PEER} learn_bpe text {MERGES} out")
    joint = Program(
        "joint-learn", f"bpe joint-learn -s {MERGES} -i text -o out --write-vocabulary v"
    )
    gigabpe = Program("gigabpe", f"{LEARNER} gigabpe text {MERGES + len(symbols)} {THREADS} out")
    original = Program("subword-nmt", f"subword-nmt learn-bpe -s {MERGES} < text > out", True)
    train = f"{PEER} sentencepiece_learn text {MERGES + characters} {THREADS} out"
    sentencepiece = Program("sentencepiece", f"{train} && cp out sentencepiece.model", True)
    race(ours, gigabpe, pipe, gzip, alone, api, joint, original, sentencepiece)
    check_same(ours, pipe, gzip, alone, api, joint, original, as_file="codes")
    yield faster(ours, gigabpe, 7)
    memory = ours.megabytes / gigabpe.megabytes
    yield Comparison(ours, gigabpe, f"{memory:.2f}x the memory", "within 0.6x", memory <= 0.6)
    yield from (faster(ours, original), faster(ours, sentencepiece), faster(ours, alone, 1.5))
    yield from (within(pipe, ours, 1.3), within(gzip, ours), within(api, ours))
    yield within(joint, ours, 1.5)


def apply(race):
    ours, pipe, gzip, alone = interfaces("apply", APPLY)
    original = Program("subword-nmt", "subword-nmt apply-bpe -c codes < text > out", True)
    others = [Program("pyonmttok", f"{PEER} pyonmttok text codes {THREADS} out", True)]
    if os.path.exists("sentencepiece.model"):
        command = f"{PEER} sentencepiece_apply text sentencepiece.model {THREADS} out"
        others.append(Program("sentencepiece", command, True))
    race(ours, pipe, gzip, alone, original, *others)
    check_same(ours, pipe, gzip, alone, original, as_file="segmented")
    yield from (faster(ours, peer) for peer in [original, *others])
    yield from (faster(ours, alone, 1.7), within(pipe, ours, 1.3), within(gzip, ours))


def vocab(race):
    ours, pipe, gzip, alone = interfaces("vocab", "bpe vocab")
    original = Program("subword-nmt", "subword-nmt get-vocab < text > out")
    race(ours, pipe, gzip, alone, original)
    check_same(ours, pipe, gzip, alone, original, as_file="words")
    yield from (faster(ours, original, 40), faster(ours, alone, 1.5))
    yield from (within(pipe, ours, 1.3), within(gzip, ours))


def small(race):
    shell("tail -n 3000 text > small")
    ours = Program("apply, 3,000 lines", f"{APPLY} < small > out")
    original = Program("subword-nmt", "subword-nmt apply-bpe -c codes < small > out")
    click = Program("import click", f"{PYTHON} -c 'import click' > out")
    others = [
        Program(f"{command.split()[1]}, 3,000 lines", f"{command} < small > out")
        for command in (LEARN, "bpe vocab", "bpe decode", "bpe ngrams")
    ]
    api = Program("process_line, 3,000 lines", f"{PEER} process_line bpe_cli small codes out")
    race(ours, click, original, api, *others, more_runs=3)
    check_same(ours, original, api)
    yield faster(ours, original, 4)
    for program in [ours, api, *others]:
        extra = 1000 * (program.median - click.median)
        target, met = ("within 20 ms", extra <= 20) if program is ours else ("", None)
        yield Comparison(program, click, f"{extra:+.0f} ms", target, met)


def features(race):
    shell("cut -d ' ' -f 1 words | tail -n +5001 | head -n 10000 > terms")
    plain = Program("apply", f"{APPLY} -i text -o out")
    learned = Program("learn", f"{LEARN} -i text -o out")

    def applying(name, options):
        return Program(f"apply, {name}", f"{plain.command} {options}")

    def learning(name, options):
        return Program(f"learn, {name}", f"bpe learn -i text -o out {options}")

    filtered = applying("filter", "--vocabulary units --vocabulary-threshold 50")
    terms = applying("10,000 terms", "--glossary-file terms")
    pattern = applying("a pattern", r"--glossaries '\d+'")
    dropout = applying("dropout", "--dropout 0.1 --seed 1")
    to_gzip = Program("apply, to gzip", f"{APPLY} -i text -o out.gz && mv out.gz out")
    slow_dropout = Program(
        "subword-nmt", "subword-nmt apply-bpe -c codes --dropout 0.1 <text >out", True
    )
    decode = Program("decode", "bpe decode -i segmented -o out")
    ngrams = Program("ngrams", "bpe ngrams -n 2 -i text -o out")
    loop = Program("process_line", f"{PEER} process_line bpe_cli text codes out")
    slow_loop = Program(
        "subword-nmt", f"{PEER} process_line subword_nmt.apply_bpe text codes out", True
    )
    sweep = ",".join(str(MERGES * tenths // 10) for tenths in range(1, 11))
    stats = Program("stats, 10 sizes", f"bpe stats -i text -c codes --merges {sweep} -o out")
    variants = [
        learning("paper", f"-s {MERGES} --scheme paper"),
        learning("gpt2", f"-s {MERGES} --scheme gpt2"),
        learning("iso9", f"-s {MERGES} --transliterate iso9"),
        learning("vocab size", f"--vocab-size {MERGES}"),
        learning("continued", "-s 8000 --continue-from codes"),
    ]
    race(plain, filtered, terms, pattern, dropout, to_gzip, decode, ngrams, loop, learned, stats)
    race(*variants, slow_dropout, slow_loop)
    check_same(plain, loop, slow_loop, as_file="segmented")
    for program in (filtered, terms, pattern, dropout, ngrams):
        shell(f"{program.command} && bpe decode -i out -o decoded")
        check_same(decode, as_file="decoded")
    yield from (within(filtered, plain, 2), within(terms, plain, 2), within(pattern, plain))
    yield from (
        within(dropout, plain, 3),
        faster(dropout, slow_dropout, 30),
        within(to_gzip, plain),
    )
    yield from (within(decode, plain, 1), within(ngrams, plain, 1))
    yield from (within(loop, plain), faster(loop, slow_loop, 10), within(stats, learned, 10))
    yield from (within(variant, learned) for variant in variants)


def raw(race):
    size = f"--vocab-size {MERGES}"
    shell(f"bpe learn --scheme raw {size} -i text -o raw && bpe apply -c raw -i text -o raw.units")
    shell("tail -n 3000 text > small")
    learning = interfaces("raw learn", f"bpe learn --scheme raw {size}")
    applying = interfaces("raw apply", "bpe apply -c raw")
    api = Program("bpe_cli.learn", f"{PEER} learn_raw text {MERGES} out")
    learn_chars = Program("chars learn", f"{LEARN} -i text -o out")
    apply_chars = Program("chars apply", f"{APPLY} -i text -o out")
    train = f"{PEER} sentencepiece_raw_learn text {MERGES} {THREADS} out"
    their_learn = Program("sentencepiece", train, True)
    decode = Program("raw decode", "bpe decode -c raw -i raw.units -o out")
    race(*learning, api, learn_chars, their_learn, *applying, apply_chars, decode)
    check_same(*learning, api, as_file="raw")
    check_same(*applying, as_file="raw.units")
    yield faster(learning[0], their_learn, 12)
    for (ours, pipe, gzip, _), chars in [(learning, learn_chars), (applying, apply_chars)]:
        yield from (within(ours, chars, 1.3), within(pipe, ours, 1.3), within(gzip, ours))
    yield from (within(api, learning[0], 1.1), within(decode, applying[0]))

    starts = [
        Program(f"{scheme} {command.split()[0]}, 3,000 lines", f"bpe {command} < small > out")
        for scheme, codes in [("raw", "raw"), ("chars", "codes")]
        for command in (f"apply -c {codes}", f"learn --scheme {scheme} -s 1000")
    ]
    race(*starts, more_runs=3)
    yield from (within(starts[0], starts[2]), within(starts[1], starts[3]))


def ids(race):
    shell(f"bpe learn --scheme raw --vocab-size {MERGES} -i text -o raw")
    shell("bpe export --to fairseq --vocabulary units -o dictionary")
    shell(r"""awk '{print "0.8731\t" $0 "\thttps://example.org/" NR}' text > table""")
    plain = Program("apply", f"{APPLY} -i text -o out")
    plain_raw = Program("raw apply", "bpe apply -c raw -i text -o out")
    numbered = Program("apply --ids FILE", f"{plain.command} --ids dictionary")
    numbered_raw = Program("raw apply --ids", f"{plain_raw.command} --ids")
    columns = Program("apply --columns", f"{APPLY} -i table -o out --columns 2")
    shell(f"{numbered_raw.command} && mv out raw.ids")
    decode = Program("raw decode --ids", "bpe decode -c raw --ids -i raw.ids -o out")
    race(plain, numbered, columns, plain_raw, numbered_raw, decode)
    yield from (within(numbered, plain, 1.3), within(numbered_raw, plain_raw, 1.3))
    yield from (within(columns, plain, 1.3), within(decode, numbered_raw))


def scale(race):
    shell(f"head -c {os.path.getsize('text') // 10} text | sed '$d' > tenth")
    for name, command in [("learn", LEARN), ("apply", APPLY), ("vocab", "bpe vocab")]:
        whole, pipe, gzip, alone = interfaces(name, command)
        tenth = Program(f"{name}, a tenth", f"{command} -i tenth -o out")
        race(whole, tenth, pipe, gzip, alone)
        check_same(whole, pipe, gzip, alone)
        yield from (
            within(whole, tenth, 11),
            faster(whole, alone, None if name == "learn" else 1.7),
        )
        yield from (within(pipe, whole, 1.3), within(gzip, whole))


SUITES = {
    suite.__name__: suite for suite in (learn, apply, vocab, small, features, raw, ids, scale)
}
