"""Score the systems' translations, and write the tables, the plots and the translations."""

import math
from pathlib import Path

from corpus import Side, detokenise, to_bytes, tokenise
from outcome import Outcome
from plot import draw_f1, draw_learning_curves
from schedule import best_point
from scoring import CORPUS_METRICS, RESAMPLES, Estimate, Scorer, chrf
from tqdm import tqdm

Rows = dict[str, dict[str, str]]  # by system, then by column


def table(rows: Rows) -> str:
    columns = list(next(iter(rows.values())))
    lines = [["System", *columns], *([f"`{name}`", *row.values()] for name, row in rows.items())]
    header, *body = ("| " + " | ".join(cells) + " |" for cells in lines)
    return "\n".join([header, "|---|" + "--:|" * len(columns), *body])


def with_interval(estimate: Estimate, sign: str = "") -> str:
    if math.isnan(estimate.value):
        return "n/a"
    low, high = estimate.interval()
    return f"{estimate.value:{sign}.1f} ({low:{sign}.1f}, {high:{sign}.1f})"


def score_sections(outcomes: list[Outcome], scorer: Scorer) -> list[str]:
    progress = tqdm(outcomes, desc="scoring", unit="system", leave=False, disable=None)
    scores = {outcome.name: scorer.estimates(outcome.test) for outcome in progress}
    rows = {
        name: {measure: with_interval(estimate) for measure, estimate in row.items()}
        for name, row in scores.items()
    }
    sizes = scorer.class_sizes()
    references, language = scorer.references, scorer.language
    round_trip = detokenise(tokenise(references, language), language)
    ceiling = CORPUS_METRICS["BLEU"].corpus_score(round_trip, [references]).score
    sections = [
        "## Test set",
        f"In brackets are 95% intervals from {RESAMPLES:,} resamples of {len(references):,} lines. "
        f"Of {sizes['all']:,} reference words, {sizes['rare']:,} are rare, and {sizes['unseen']:,} "
        f"of those are unseen. Tokenised and detokenised, the references get {ceiling:.1f} BLEU.",
        table(rows),
        "![Unigram F1 against training frequency](f1.svg)",
    ]
    baseline = next((name for name in scores if name.startswith("wdict:")), outcomes[0].name)
    differences = {
        name: {
            measure: with_interval(estimate - scores[baseline][measure], sign="+")
            for measure, estimate in row.items()
        }
        for name, row in scores.items()
        if name != baseline
    }
    if differences:
        sections += [f"## Paired differences from `{baseline}`", table(differences)]
    return sections


def development_row(outcome: Outcome, target: Side) -> dict[str, str]:
    scores = {
        name: f"{metric.corpus_score(outcome.dev, [target.dev]).score:.1f}"
        for name, metric in CORPUS_METRICS.items()
    }
    fit = chrf(outcome.train, target.train[: len(outcome.train)])
    cut_short = "" if outcome.converged else ", cut short"
    return {
        **scores,
        "chrF3 on training lines": f"{fit:.1f}",
        "Best epoch": f"{best_point(outcome.curve).epoch} of {outcome.curve[-1].epoch}{cut_short}",
        "Vocabularies": " / ".join(f"{size:,}" for size in outcome.vocabulary_sizes),
        "Parameters": f"{outcome.parameters / 1e6:.1f} M",
        "Units a line": f"{outcome.units_per_line:.1f}",
    }


def write_curves(outcomes: list[Outcome], title: str, work: Path) -> None:
    curves = {outcome.name: outcome.curve for outcome in outcomes}
    draw_learning_curves(curves, title, work / "curves.svg")
    lines = [
        f"{name}\t{point.epoch}\t{point.training_loss:.3f}\t{point.chrf:.2f}"
        for name, curve in curves.items()
        for point in curve
    ]
    (work / "curves.tsv").write_bytes(to_bytes(["system\tepoch\ttraining loss\tchrF3", *lines]))


def write_translations(outcomes: list[Outcome], source: Side, target: Side, work: Path) -> None:
    columns = [["source", *source.test], ["reference", *target.test]]
    columns += [[outcome.name, *outcome.test] for outcome in outcomes]
    lines = ["\t".join(cells) for cells in zip(*columns, strict=True)]
    (work / "translations.tsv").write_bytes(to_bytes(lines))


def write_report(
    outcomes: list[Outcome], source: Side, target: Side, rare_rank: int, work: Path
) -> str:
    """Write `report.md` and the files that go with it, and return its text."""
    title = f"{source.language} → {target.language}"
    sections = []
    if target.test:
        write_translations(outcomes, source, target, work)
        scorer = Scorer(target.test, target.train, target.language, rare_rank)
        curves = {outcome.name: scorer.f1_by_frequency(outcome.test) for outcome in outcomes}
        draw_f1(curves, title, work / "f1.svg")
        sections += score_sections(outcomes, scorer)
    write_curves(outcomes, title, work)
    sections += [
        "## Development set and size",
        table({outcome.name: development_row(outcome, target) for outcome in outcomes}),
        "![Development chrF3 after each epoch](curves.svg)",
    ]
    text = "\n\n".join(sections) + "\n"
    (work / "report.md").write_text(text, encoding="utf-8")
    return text
