"""When to lower the learning rate and when to stop, from the development scores so far."""

from dataclasses import dataclass

MIN_GAIN = 0.1  # chrF3; anything less is noise on a development set of a thousand lines


@dataclass(frozen=True)
class Validation:
    """One point of a learning curve."""

    epoch: int
    training_loss: float
    chrf: float  # of greedy translations of the development set


def gains(curve: list[Validation]) -> list[bool]:
    """For each score, whether it is `MIN_GAIN` above the last one that was a gain."""
    flags, to_beat = [], 0.0
    for point in curve:
        flags.append(point.chrf >= to_beat)
        if flags[-1]:
            to_beat = point.chrf + MIN_GAIN
    return flags


def has_converged(curve: list[Validation], patience: int) -> bool:
    return len(curve) > patience and not any(gains(curve)[-patience:])


def rate_factor(curve: list[Validation]) -> float:
    """The rate halves at every second score in a row that is no gain."""
    factor, misses = 1.0, 0
    for gained in gains(curve):
        misses = 0 if gained else misses + 1
        if misses and misses % 2 == 0:
            factor /= 2
    return factor


def best_point(curve: list[Validation]) -> Validation:
    return max(curve, key=lambda point: point.chrf)
