"""Compare segmentations by training a translation model on each. See docs/translation.md.

\b
python scripts/translation/run.py --languages en de --train train.en train.de \\
    --dev dev.en dev.de --test test.en test.de --work work wdict joint-bpe:8000,seed=2

SYSTEMS are any of wunk, wdict, chars, bigrams, bpe, joint-bpe, bpe-dropout, raw and sentencepiece.
Each may have a `:SIZE`, and then its own value for any option from --hidden-size to --seed. The
default is all of them. Run it again to go on from where it stopped.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import click
from corpus import Side, read_pairs
from report import write_report
from segmenting import Segmenter
from settings import POSITIVE, Settings, settings_options
from systems import SYSTEMS, parse_system

MAX_JOBS = 32  # PyTorch has this many CUDA streams, and each job needs its own.
Pair = tuple[Path, Path]


def bitext_option(name: str, purpose: str, required: bool = True) -> Callable:
    file = click.Path(exists=True, dir_okay=False, path_type=Path)
    return click.option(
        name, nargs=2, type=file, required=required, metavar="SOURCE TARGET", help=purpose
    )


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("systems", nargs=-1, type=parse_system)
@click.option("--languages", nargs=2, required=True, metavar="SOURCE TARGET", help="For Moses.")
@bitext_option("--train", "Untokenised training text.")
@bitext_option("--dev", "Development text.")
@bitext_option("--test", "Test text. Leave it out while you choose settings.", required=False)
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for models, translations and the report.",
)
@click.option("--transliterate", metavar="TABLE", help="For joint-bpe, such as iso9.")
@click.option(
    "--max-chars",
    type=POSITIVE,
    default=300,
    help="Leave out longer training and development lines: attention's memory is quadratic.",
)
@settings_options
@click.option(
    "--jobs", type=click.IntRange(1, MAX_JOBS), default=1, help="Models that train at once."
)
@click.option(
    "--checkpoint-seconds",
    type=click.FloatRange(0),
    default=300,
    help="The least time between checkpoints.",
)
@click.option("--beam", type=POSITIVE, default=5, help="The width of the search.")
@click.option(
    "--rare-rank", type=POSITIVE, default=2000, help="Words outside this many top ones are rare."
)
def main(
    systems: tuple,
    languages: tuple[str, str],
    train: Pair,
    dev: Pair,
    test: Pair | None,
    work: Path,
    transliterate: str | None,
    max_chars: int,
    jobs: int,
    checkpoint_seconds: float,
    beam: int,
    rare_rank: int,
    **model_options,
) -> None:
    test_text = read_pairs(*test) if test else ([], [])
    parts = read_pairs(*train, max_chars), read_pairs(*dev, max_chars), test_text
    source, target = (Side(*side) for side in zip(languages, *parts, strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        segmenter = Segmenter(source, target, Path(scratch), transliterate)
        # Segment for every system first, so that a bad size fails now and not after hours.
        texts = {
            system: system.segment(segmenter, system.size) for system in systems or SYSTEMS.values()
        }
        from experiment import run_systems  # PyTorch is slow to import, and errors need none.

        settings = Settings(**model_options)
        outcomes = run_systems(texts, target, settings, beam, work, jobs, checkpoint_seconds)
    click.echo(write_report(outcomes, source, target, rare_rank, work), nl=False)


if __name__ == "__main__":
    main()
