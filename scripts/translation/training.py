"""Train a model until its development score stops improving, and keep its best weights."""

import contextlib
import copy
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import count
from multiprocessing.pool import Pool
from pathlib import Path

import numpy as np
import torch
from batching import training_batches
from device import DEVICE, exclusive, use_own_stream
from model import Translator
from schedule import Validation, best_point, has_converged, rate_factor
from settings import Settings
from updating import Updater
from vocabulary import Bitext


@dataclass(frozen=True)
class TrainingData:
    source_units: list[str]  # by id
    target_units: list[str]
    bitext: Bitext
    batch_units: int
    resample: Callable[[int], Bitext] | None  # segments the text afresh, given a seed


def build_model(source_units: list[str], target_units: list[str], settings: Settings) -> Translator:
    use_own_stream()
    with exclusive:
        torch.default_generator.manual_seed(settings.seed)
        return Translator(source_units, target_units, settings)


def epoch_seed(seed: int, epoch: int) -> int:
    """Each epoch's randomness depends on nothing earlier, so a resumed run repeats a whole one."""
    return int(np.random.SeedSequence([seed, epoch]).generate_state(1)[0])


def epoch_texts(data: TrainingData, seed: int, first: int, workers: Pool) -> Iterator[Bitext]:
    """The text of each epoch from `first` on. A worker segments the next while this one trains."""
    if data.resample is None:
        while True:
            yield data.bitext
    pending = workers.apply_async(data.resample, [epoch_seed(seed, first)])
    for following in count(first + 1):
        bitext = pending.get()
        pending = workers.apply_async(data.resample, [epoch_seed(seed, following)])
        yield bitext


def train(
    data: TrainingData,
    settings: Settings,
    score: Callable[[Translator], float],
    announce: Callable[[Validation], None],
    workers: Pool,
    checkpoint: Path,
    checkpoint_seconds: float,
) -> tuple[Translator, list[Validation]]:
    """Return the model with the best `score`, and the learning curve. Go on from `checkpoint`."""
    model = build_model(data.source_units, data.target_units, settings)
    with contextlib.closing(Updater(model)) as updater:
        curve, best = [], None
        if checkpoint.exists():
            saved = torch.load(checkpoint, DEVICE)
            updater.load_state_dict(saved["updater"])
            curve, best = [Validation(**point) for point in saved["curve"]], saved["best"]
        epoch = curve[-1].epoch if curve else 0
        texts = epoch_texts(data, settings.seed, epoch + 1, workers)
        saved_at = time.monotonic()

        while epoch < settings.max_epochs and not has_converged(curve, settings.patience):
            epoch += 1
            seed = epoch_seed(settings.seed, epoch)
            batches = training_batches(*next(texts), data.batch_units, np.random.default_rng(seed))
            rate = settings.learning_rate * rate_factor(curve)
            loss = updater.train_epoch(batches, epoch, rate, seed)
            if epoch % settings.validate_every and epoch < settings.max_epochs:
                continue
            curve.append(Validation(epoch, loss, score(updater.average)))
            if best_point(curve) is curve[-1]:
                best = copy.deepcopy(updater.average.state_dict())
            if time.monotonic() - saved_at >= checkpoint_seconds:
                points = [asdict(point) for point in curve]
                save({"updater": updater.state_dict(), "curve": points, "best": best}, checkpoint)
                saved_at = time.monotonic()
            announce(curve[-1])

        updater.average.load_state_dict(best)
        return updater.average, curve


def save(state: dict, path: Path) -> None:
    """A kill while writing leaves the last file whole."""
    unfinished = path.with_suffix(".part")
    torch.save(state, unfinished)
    unfinished.replace(path)
