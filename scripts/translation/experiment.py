"""Take each system from segmented text to translations, and keep every finished step."""

import json
import multiprocessing
import signal
import sys
from dataclasses import asdict, dataclass, replace
from functools import partial
from multiprocessing.pool import Pool, ThreadPool
from pathlib import Path

import backoff
import click
import torch
from corpus import Lines, Side
from device import DEVICE
from model import Translator
from outcome import Outcome
from rendering import Renderer
from schedule import Validation, has_converged
from search import translate
from segmenting import Segmented
from settings import Settings
from store import digest, run_once, versions
from systems import System
from training import TrainingData, build_model, train
from vocabulary import CONTROLS, number

TRAINING_SAMPLE = 1000  # lines that are translated to show how well a model fits
# An edit to any of these may change a model, so it must not find the old one.
MODEL_CODE = [
    "batching",
    "model",
    "recurrence",
    "schedule",
    "search",
    "training",
    "updating",
    "vocabulary",
]


@dataclass(frozen=True)
class Experiment:
    """What the systems of one language pair have in common."""

    references: Side  # the target's untokenised text
    dictionary: dict[str, str]  # empty unless there is a word model
    beam: int
    work: Path
    checkpoint_seconds: float
    workers: Pool  # Text is handled in processes, or it would keep the GIL from the training.

    def run(self, system: System, text: Segmented, settings: Settings) -> Outcome:
        data = self._training_data(text, settings)
        # `wunk` and `wdict` are one model, whose weights are chosen with the dictionary.
        dictionary = self.dictionary if system.has_whole_words else None
        renderer = Renderer(data.target_units, text.decode, dictionary)
        folder = self._train(system.name, text, data, settings, renderer)
        curve = [Validation(**point) for point in json.loads((folder / "curve.json").read_text())]
        model = build_model(data.source_units, data.target_units, settings)
        model.load_state_dict(torch.load(folder / "weights.pt", "cpu"))
        model.to(DEVICE).eval()

        if not system.backs_off:
            renderer = replace(renderer, dictionary=None)

        def translated(sources: Lines) -> Lines:
            def step(output: Path) -> None:
                hypotheses = translate(model, number(sources, data.source_units), self.beam)
                (output / "hypotheses.json").write_text(json.dumps(hypotheses))

            key = {"model": folder.name, "beam": self.beam}
            output = run_once(self.work / "translations", key, {"source": sources}, step)
            hypotheses = json.loads((output / "hypotheses.json").read_text())
            return self.workers.apply(renderer.text, [hypotheses, sources])

        return Outcome(
            name=system.name,
            train=translated(text.source.train[:TRAINING_SAMPLE]),
            dev=translated(text.source.dev),
            test=translated(text.source.test),
            curve=curve,
            converged=has_converged(curve, settings.patience),
            vocabulary_sizes=tuple(
                len(units) - len(CONTROLS) for units in (data.source_units, data.target_units)
            ),
            parameters=sum(weights.numel() for weights in model.parameters()),
            units_per_line=float(data.bitext[1].lengths.mean()) - 1,
        )

    def _training_data(self, text: Segmented, settings: Settings) -> TrainingData:
        (source_units, source), (target_units, target) = self.workers.map(
            text.numbered, [text.source, text.target]
        )
        # Finer units get larger batches, so that every system has about as many updates an epoch.
        words = sum(line.count(" ") + 1 for line in self.references.train)
        units_per_word = (target.lengths - 1).sum() / words
        return TrainingData(
            source_units,
            target_units,
            bitext=(source, target),
            batch_units=round(settings.batch_words * units_per_word),
            resample=text.resample and partial(text.resample, settings.bpe_dropout),
        )

    def _train(
        self, name: str, text: Segmented, data: TrainingData, settings: Settings, renderer: Renderer
    ) -> Path:
        """Return a folder that has `weights.pt` and `curve.json`."""
        dev = number(text.source.dev, data.source_units)

        def score(model: Translator) -> float:
            arguments = translate(model, dev, beam=1), text.source.dev, self.references.dev
            return self.workers.apply(renderer.chrf, arguments)

        def announce(point: Validation) -> None:
            click.echo(f"{name}: epoch {point.epoch}, development chrF3 {point.chrf:.2f}", err=True)

        def step(folder: Path) -> None:
            checkpoint = folder / "checkpoint.pt"
            model, curve = train(
                data, settings, score, announce, self.workers, checkpoint, self.checkpoint_seconds
            )
            torch.save(model.state_dict(), folder / "weights.pt")
            (folder / "curve.json").write_text(json.dumps([asdict(point) for point in curve]))
            checkpoint.unlink(missing_ok=True)

        inputs = {
            "train.source": text.source.train,
            "train.target": text.target.train,
            "units.source": data.source_units,
            "units.target": data.target_units,
            "dev.source": text.source.dev,
            "dev.reference": self.references.dev,
            "dictionary": [" ".join(entry) for entry in (renderer.dictionary or {}).items()],
        }
        code = b"".join(Path(sys.modules[each].__file__).read_bytes() for each in MODEL_CODE)
        key = {
            **asdict(settings),
            "bpe_dropout": settings.bpe_dropout if text.resample else None,
            "batch_units": data.batch_units,
            "code": digest(code),
            "versions": versions("torch"),
        }
        return run_once(self.work / "models", key, inputs, step)


def start_workers(count: int) -> Pool:
    # A process that has threads or uses CUDA cannot be forked. Ctrl-C is the parent's to handle.
    context = multiprocessing.get_context("spawn")
    return context.Pool(count, signal.signal, [signal.SIGINT, signal.SIG_IGN])


def back_off_dictionary(words: Segmented, work: Path) -> dict[str, str]:
    bitext = words.source.train, words.target.train
    return backoff.dictionary_from(*bitext, backoff.align(*bitext, work))


def run_systems(
    texts: dict[System, Segmented],
    references: Side,
    common: Settings,
    beam: int,
    work: Path,
    jobs: int,
    checkpoint_seconds: float,
) -> list[Outcome]:
    words = next((text for system, text in texts.items() if system.has_whole_words), None)
    dictionary = back_off_dictionary(words, work) if words else {}
    runs = [(system, text, system.settings(common)) for system, text in texts.items()]
    with start_workers(jobs) as workers:
        experiment = Experiment(references, dictionary, beam, work, checkpoint_seconds, workers)
        if jobs == 1:  # Only the main thread stops cleanly at Ctrl-C.
            return [experiment.run(*run) for run in runs]
        with ThreadPool(jobs) as threads:
            return threads.starmap(experiment.run, runs, chunksize=1)
