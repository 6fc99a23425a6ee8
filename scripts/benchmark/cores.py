"""Time each command on a large text, with 1, 2, 4 and so on workers. Linux only.

python scripts/benchmark/cores.py large.txt --model tokenizer.json
"""

import contextlib
import os
import tempfile

import click
from run import print_row, use_this_python
from suites import APPLY, LEARN, THREADS, check_same, shell
from timing import Program, run_in_turns

COMMANDS = {
    "apply": f"{APPLY} -i text",
    "apply --ids": "bpe apply -c model --ids -i text",
    "learn": f"{LEARN} -i text",
    "count": "bpe count -c model -i text",
    "vocab": "bpe vocab -i text",
    "decode": "bpe decode -i segmented",
}

existing = click.Path(exists=True, resolve_path=True)


@click.command(help=__doc__)
@click.argument("text", type=existing)
@click.option("--model", required=True, type=existing, help="A published one, for --ids and count.")
@click.option("--runs", default=3, show_default=True, help="Runs with four or more workers.")
def main(text, model, runs):
    use_this_python()
    counts = [1 << power for power in range(THREADS.bit_length())]
    print_row(["seconds", *map(str, counts)])
    print_row(["---"] * (1 + len(counts)))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.symlink(text, "text")
        os.symlink(model, "model")
        shell(f"{LEARN} -i text -o codes && {APPLY} -i text -o segmented")
        for name, command in COMMANDS.items():
            programs = [
                Program(name, f"{command} -o out --num-workers {count}", slow=count < 4)
                for count in counts
            ]
            run_in_turns(programs, runs, with_slow=True)
            check_same(*programs)
            print_row([name, *(f"{program.median:.2f}" for program in programs)])


if __name__ == "__main__":
    main()
