"""Time bpe beside its peers on any text files, and check its output. Linux only.

python scripts/benchmark/run.py train.en train.de --suite learn --suite apply
"""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path

import click
from suites import SUITES, prepare
from timing import run_in_turns

HEADER = ["text", "bpe", "s", "MB", "against", "s", "MB", "result", "target", "s for a further GB"]


@click.command(help=__doc__)
@click.argument("texts", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True))
@click.option("--suite", "suites", multiple=True, type=click.Choice(SUITES), default=list(SUITES))
@click.option("--runs", default=5, show_default=True, help="Runs of each program.")
@click.option("--slow", is_flag=True, help="Also run the peers that take minutes, once each.")
@click.option("--json", "json_file", type=click.File("a"), help="Append each row, for chart.py.")
def main(texts, suites, runs, slow, json_file):
    use_this_python()

    def race(*programs, more_runs=1):
        run_in_turns(programs, runs * more_runs, slow)

    print_row(HEADER)
    print_row(["---"] * len(HEADER))
    missed = 0
    for text in texts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            os.symlink(text, "text")
            prepare()
            for suite in suites:
                for comparison in filter(None, SUITES[suite](race)):
                    report(Path(text).stem, comparison, json_file)
                    missed += comparison.met is False
    print(f"\nTargets missed: {missed}")


def use_this_python():
    """So that `bpe` and the peers are those of this environment."""
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["TIKTOKEN_CACHE_DIR"] = ""
    os.environ.pop("PYTHONUNBUFFERED", None)  # it would slow subword-nmt down


def report(text, comparison, json_file):
    ours, other = comparison.ours, comparison.other
    figures = [
        cell
        for program in (ours, other)
        for cell in (program.name, f"{program.median:.3f}", f"{program.megabytes:.0f}")
    ]
    verdict = {None: "", True: ": met", False: ": MISSED"}[comparison.met]
    further = ""
    if ours.start_seconds and other.start_seconds:
        further = f"{ours.further_gigabyte:.2f} against {other.further_gigabyte:.2f}"
    result = [comparison.measure, comparison.target + verdict, further]
    print_row([text.replace("|", r"\|"), *figures, *result])
    if json_file:
        row = {"text": text, "seconds": {ours.name: ours.median, other.name: other.median}}
        print(json.dumps(row), file=json_file, flush=True)


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
