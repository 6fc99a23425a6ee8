#!/usr/bin/env python3
"""Learn joint codes and apply them on a Slurm cluster, a task for each shard.

\b
    split -C 5G -d train.en shards/en/ && split -C 5G -d train.de shards/de/
    scripts/slurm.py -s 32000 --sbatch=--partition=cpu work shards/en shards/de
    scripts/slurm.py -c tokenizer.json --field text --to megatron work shards/web

Each FOLDER holds the shards of one language. WORK gets `codes`, `vocab.LANGUAGE`, the shards in
`segmented/LANGUAGE/` or their token files in `tokens/LANGUAGE/`, fairseq's `dict.txt` if that is
their format, and `logs/`. The script waits for the jobs, and fails if any did. Run it again to do
only what is missing or out of date. All nodes must see these folders, and `bpe`.
"""

import json
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import click
from click.core import ParameterSource

LARGEST_ARRAY = 1000  # within Slurm's default MaxArraySize
TOKEN_FILES = {"bin": [".bin"], "megatron": [".bin", ".idx"], "fairseq": [".bin", ".idx"]}


@dataclass
class Task:
    command: list
    inputs: list[Path]
    outputs: list[Path]

    def is_done(self):
        """bpe writes a file whole or not at all, so one that is new enough is finished."""
        if not all(path.exists() for path in self.inputs + self.outputs):
            return False
        newest_input = max(path.stat().st_mtime_ns for path in self.inputs)
        return all(path.stat().st_mtime_ns >= newest_input for path in self.outputs)


@click.command(help=__doc__)
@click.argument("work", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.argument(
    "folders",
    metavar="FOLDER...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@click.option("-s", "--symbols", default=32000, show_default=True, help="Merges to learn.")
@click.option(
    "--scheme",
    type=click.Choice(["chars", "raw", "paper"]),  # gpt2 cannot learn from counts
    default="chars",
    show_default=True,
    help="raw is for untokenised text.",
)
@click.option(
    "--parity",
    multiple=True,
    metavar="DEV",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    help="Make these parallel texts about equally long. Give it once for each FOLDER, in order.",
)
@click.option("--threshold", type=int, help="Apply with each language's vocabulary filter.")
@click.option(
    "-c",
    "--codes",
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="Apply these codes or this published model, and learn nothing.",
)
@click.option("--field", metavar="NAME", help="The shards are JSON Lines or Parquet.")
@click.option("--to", type=click.Choice(list(TOKEN_FILES)), help="Write token files.")
@click.option("--eos", metavar="TOKEN", help="End each record with this, not the model's own.")
@click.option("--sbatch", multiple=True, help="An option for every job, such as --mem=8G.")
def main(work, folders, symbols, scheme, parity, threshold, codes, field, to, eos, sbatch):
    shards = {folder.absolute().name: shards_in(folder.absolute()) for folder in folders}
    if len(shards) < len(folders):
        raise click.UsageError("the folders' names are the languages, so they must differ")
    if parity and len(parity) != len(folders):
        raise click.UsageError(f"give --parity once for each of the {len(folders)} folders")
    for name in ("symbols", "scheme", "parity", "threshold") if codes else ():
        if click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name} needs learning, so it does not go with --codes")
    if to and not codes and scheme != "raw":
        raise click.UsageError("--to needs a model with ids: give --codes, or --scheme raw")
    reading = option("--field", field)
    learn_options = ["-s", symbols, "--scheme", scheme, *(["--parity", *parity] if parity else [])]
    stages = {} if codes else plan_learning(work, shards, reading, learn_options, parity)
    model = codes or work / "codes"
    needed = sorted(model.iterdir()) if model.is_dir() else [model]
    apply_options = ["-c", model, *reading, *option("--eos", eos)]
    if to == "fairseq":  # which numbers the control tokens in its own way
        dictionary = work / "dict.txt"
        command = ["export", "--to", "fairseq", "-c", model, "-o", dictionary]
        named = record(work / ".exporting", str(model))
        stages["export"] = [Task(command, [*needed, named], [dictionary])]
        needed, apply_options = [dictionary], [*apply_options, "--ids", dictionary]
    stages["apply"] = plan_applying(work, shards, needed, apply_options, threshold, to)
    logs = work / "logs"
    logs.mkdir(exist_ok=True)
    log_pattern = str(logs).replace("%", "%%") + "/%x-%A_%a.log"
    options = [f"--output={log_pattern}", *sbatch]

    jobs, earlier = [], []
    for name, tasks in unfinished(stages):
        click.echo(f"{name}: {len(tasks)} of {len(stages[name])} tasks to run", err=True)
        parts = [tasks[i : i + LARGEST_ARRAY] for i in range(0, len(tasks), LARGEST_ARRAY)]
        earlier = [submit_array(name, part, earlier, options) for part in parts] or earlier
        jobs += earlier
    if jobs:
        wait = [f"--dependency=afterany:{':'.join(jobs)}", "--wait", "--job-name=bpe-wait"]
        submit("true", [*options, *wait])

    for name, tasks in unfinished(stages):
        if tasks:
            missing = "".join(f"\n  {task.outputs[0]}" for task in tasks)
            raise click.ClickException(f"{name} failed; see {logs}. Not written:{missing}")


def shards_in(folder):
    shards = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    if not shards:
        raise click.UsageError(f"{folder} holds no shards")
    return shards


def option(flag, value):
    return [] if value is None else [flag, value]


def plan_learning(work, shards, reading, learn_options, development):
    """The tasks of each stage."""
    stages = {"count": [], "sum": [], "learn": []}
    codes = work / "codes"
    vocabularies = [work / f"vocab.{language}" for language in shards]
    totals = [work / "counts" / f"{language}.total" for language in shards]
    counting = record(work / ".counting", reading)
    learning = record(work / ".learning", [list(map(str, learn_options)), list(shards)])
    for (language, paths), total in zip(shards.items(), totals, strict=True):
        listing = record(work / "counts" / f".{language}", list(map(str, paths)))
        counts = [work / "counts" / language / shard.name for shard in paths]
        for shard, count in zip(paths, counts, strict=True):
            command = ["vocab", *reading, "-i", shard, "-o", count]
            stages["count"].append(Task(command, [shard, counting], [count]))
        command = ["vocab", "--dict-input", "-i", *counts, "-o", total]
        stages["sum"].append(Task(command, [*counts, listing], [total]))
    command = ["joint-learn", "--dict-input", *learn_options, "-i", *totals, "-o", codes]
    command += ["--write-vocabulary", *vocabularies]
    stages["learn"].append(Task(command, [*totals, *development, learning], [codes, *vocabularies]))
    return stages


def plan_applying(work, shards, needed, options, threshold, to):
    """A task for each shard. `needed` lists the files that the options name."""
    needed = [*needed, record(work / ".applying", [list(map(str, options)), threshold, to])]
    tasks = []
    for language, paths in shards.items():
        filtering = [
            "--vocabulary",
            work / f"vocab.{language}",
            "--vocabulary-threshold",
            threshold,
        ]
        command = ["apply", *options, *option("--to", to), *filtering * (threshold is not None)]
        for shard in paths:
            result = work / ("tokens" if to else "segmented") / language / shard.name
            outputs = [Path(f"{result}{suffix}") for suffix in TOKEN_FILES.get(to, [""])]
            named = result if len(outputs) > 1 else outputs[0]  # a pair is named by its prefix
            tasks.append(Task([*command, "-i", shard, "-o", named], [shard, *needed], outputs))
    return tasks


def record(path, settings):
    """Keep settings in a file that changes only when they do, so that tasks can depend on them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or json.loads(path.read_text()) != settings:
        path.write_text(json.dumps(settings))
    return path


def unfinished(stages):
    """For each stage, the tasks that are not done, or whose inputs are about to change."""
    changing = set()
    for name, tasks in stages.items():
        todo = [t for t in tasks if not (t.is_done() and changing.isdisjoint(t.inputs))]
        changing.update(path for task in todo for path in task.outputs)
        yield name, todo


def submit_array(name, tasks, after, options):
    lines = ["case $SLURM_ARRAY_TASK_ID in"]
    for index, task in enumerate(tasks):
        task.outputs[0].parent.mkdir(parents=True, exist_ok=True)
        lines.append(f"{index}) exec bpe {shlex.join(map(str, task.command))} ;;")
    options = [*options, f"--job-name=bpe-{name}", f"--array=0-{len(tasks) - 1}"]
    if after:
        options += [f"--dependency=afterok:{':'.join(after)}", "--kill-on-invalid-dep=yes"]
    return submit("\n".join([*lines, "esac"]), options)


def submit(script, options):
    """Returns the job's id."""
    result = subprocess.run(
        ["sbatch", "--parsable", *options],
        input=f"#!/bin/sh\n{script}\n",
        stdout=subprocess.PIPE,
        text=True,
        errors="surrogateescape",
    )
    if result.returncode:
        raise click.ClickException("sbatch failed")
    return result.stdout.strip().partition(";")[0]


if __name__ == "__main__":
    main()
