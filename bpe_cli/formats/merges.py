"""Merges as other BPE programs hold them: all of them, only those that apply, or none at all."""

from bpe_cli.errors import BpeError, OptionError, quoted
from bpe_cli.kernels.units.table import UnitTable
from bpe_cli.model.model import Model
from bpe_cli.streams.workers import map_in_order
from bpe_cli.system import available_cpus
lazy from bpe_cli.kernels.encode.tracer import Tracer
lazy from bpe_cli.kernels.units.derive import Deriver
lazy from bpe_cli.pipeline.segmentation import merge_table

Merge = tuple[str, str]

UNITS_PER_TASK = 1 << 14


def derive_merges(units: UnitTable, ranks: list[int] | None = None) -> None:
    """Add the merges of a table that has only units, best first. See `Deriver` for `ranks`."""
    deriver, stop = Deriver(units, ranks), len(units) + 1

    def split(first: int) -> None:
        deriver.split(first, min(first + UNITS_PER_TASK, stop))

    map_in_order(split, range(1, stop, UNITS_PER_TASK), min(available_cpus(), 4))
    deriver.add_merges()


def merges_that_fire(model: Model) -> list[Merge]:
    """Leave out duplicates and other merges that no word uses. Other programs trip on them."""
    merges = model.units.merge_pairs()
    return [merges[rank] for rank in Tracer(merge_table(model)).firing_merges()]


def refuse_idle_merges(model: Model, firing: list[Merge], program: str) -> None:
    """A program that knows units and not merges would write the units of these merges."""
    for left, right in sorted(set(model.units.merge_pairs()).difference(firing)):
        raise BpeError(
            f"{program} cannot express {quoted(f'{left} {right}')}, a merge that never applies"
        )


def refuse_glossary(model: Model, program: str) -> None:
    """Terms that are stored in the table are units like any other, and so are not refused."""
    if any(model.given_glossary):
        option = "glossaries" if model.given_glossary.patterns else "glossary_file"
        raise OptionError(option, f"is something that {program} cannot express")
