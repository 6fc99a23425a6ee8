"""Measure the serial share of one bpe command, and predict its time on more cores.

python scripts/benchmark/serial.py --cores 16 apply -c codes -i large.txt -o out

The command runs here with a worker for each of those cores, and each thread's CPU time is noted. A
parallel stage can be no quicker than its share of the work, than its longest task, or than any of
its steps that take turns: reading, writing, and adding to the total counts. The prediction assumes
that memory and disk keep up, so it is a lower bound on the time.
"""

import collections
import time
from unittest import mock

import click

from bpe_cli.cli import options
from bpe_cli.cli.program import program
from bpe_cli.jobs import counts
from bpe_cli.streams import workers

stages = []  # for each parallel run, the seconds of each call of each step


def timed(step, function, stage=None):
    def call(*arguments):
        start = time.thread_time()
        try:
            return function(*arguments)
        finally:
            (stages[-1] if stage is None else stage)[step].append(time.thread_time() - start)

    return call


class TimedRun(workers._Run):
    def __init__(self, tasks, new_worker, consume, count):
        stage, tasks = collections.defaultdict(list), iter(tasks)
        stages.append(stage)
        super().__init__(
            iter(timed("reading", lambda: next(tasks, None), stage), None),
            lambda: timed("tasks", new_worker(), stage),
            timed("writing", consume, stage),
            count,
        )


@click.command(help=__doc__, context_settings={"allow_interspersed_args": False})
@click.option("--cores", default=16, show_default=True)
@click.argument("arguments", nargs=-1, required=True)
def main(cores, arguments):
    with (
        mock.patch.object(workers, "_Run", TimedRun),
        mock.patch.object(counts._Tally, "_hand_in", timed("adding", counts._Tally._hand_in)),
        mock.patch.object(options, "worker_count", lambda requested: cores),
    ):
        if status := program.main(arguments, standalone_mode=False):
            raise SystemExit(status)

    predicted = time.thread_time()
    serial = collections.Counter({"start-up": predicted})
    for stage in stages:
        limits = {step: sum(stage[step]) for step in ("reading", "writing", "adding")}
        work = limits["reading"] + sum(stage["tasks"]) + limits["writing"]
        limits["longest tasks"] = max(stage["tasks"], default=0)
        slowest = max(limits, key=limits.get)
        serial[slowest] += limits[slowest]
        predicted += max(limits[slowest], work / cores)
    total = time.process_time()
    print(f"CPU time: {total:.2f} s")
    print(f"serial: {serial.total():.2f} s, {serial.total() / total:.0%}")
    for step, seconds in serial.most_common():
        print(f"  {step}: {seconds:.2f} s")
    print(f"predicted on {cores} cores: {predicted:.2f} s")


if __name__ == "__main__":
    main()
