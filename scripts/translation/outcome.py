"""What the report needs to know about one system."""

from dataclasses import dataclass

from corpus import Lines
from schedule import Validation


@dataclass(frozen=True)
class Outcome:
    name: str
    train: Lines  # detokenised translations of the first training lines, to show how well it fits
    dev: Lines
    test: Lines
    curve: list[Validation]
    converged: bool
    vocabulary_sizes: tuple[int, int]  # source and target, without the control symbols
    parameters: int
    units_per_line: float  # of the target's training text
