"""The translation experiment's parts that need no model. Scores are worked out in place."""

import math
import sys
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner
from support import ROOT, read, sample, write

sys.path.insert(0, str(ROOT / "scripts" / "translation"))

import backoff
import run
from batching import training_batches
from corpus import Side, read_pairs
from outcome import Outcome
from rendering import Hypothesis, Renderer
from report import write_report
from schedule import Validation, best_point, has_converged, rate_factor
from scoring import CORPUS_METRICS, Estimate, Scorer, bootstrap, frequency_band
from segmenting import Segmenter
from settings import Settings
from store import run_once
from systems import parse_system
from vocabulary import CONTROLS, END_ID, PADDING_ID, UNKNOWN_ID, Sentences, number

# der: 4, Hund: 2, bellt: 1, läuft: 1. With a rank of 2, the last two are rare.
TRAINING = ["der Hund bellt", "der Hund läuft", "der der"]


def scorer(*references):
    return Scorer(list(references), TRAINING, "de", rare_rank=2)


def score(measure, outputs, references):
    return scorer(*references).estimates(outputs)[measure].value


def test_bleu():
    # 5 of 6 unigrams match, 3 of 5 bigrams, 2 of 4 trigrams and 1 of 3 four-grams; 6 words for 7.
    expected = 100 * math.exp(1 - 7 / 6) * (5 / 6 * 3 / 5 * 2 / 4 * 1 / 3) ** (1 / 4)
    assert score("BLEU", ["a b c d x f"], ["a b c d e f g"]) == pytest.approx(expected)


def test_chrf3():
    # Every n-gram of the output matches. It has 6 - n + 1 of the reference's 7 - n + 1.
    recall = (6 / 7 + 5 / 6 + 4 / 5 + 3 / 4 + 2 / 3 + 1 / 2) / 6
    expected = 100 * (1 + 9) * recall / (9 + recall)
    assert score("chrF3", ["abc def"], ["abcdefg"]) == pytest.approx(expected)


@pytest.mark.parametrize("measure", CORPUS_METRICS)
def test_many_lines_score_as_in_sacrebleu(measure):
    references = sample("de").splitlines()
    outputs = [" ".join(line.split()[index % 3 :]) for index, line in enumerate(references)]
    expected = CORPUS_METRICS[measure].corpus_score(outputs, [references]).score
    assert score(measure, outputs, references) == pytest.approx(expected)


REFERENCES = ["der Hund bellt Rex", "der Dackel läuft"]
OUTPUTS = ["der der Hund Rex läuft", "der UNK läuft"]


@pytest.mark.parametrize(
    ("measure", "precision", "recall"),
    [
        # The second `der` is clipped, and the first `läuft` is in the wrong line.
        ("F1 all", 5 / 8, 5 / 7),
        # Rex and läuft, of Rex läuft UNK läuft, and of bellt Rex Dackel läuft.
        ("F1 rare", 2 / 4, 2 / 4),
        # Rex, of Rex UNK, and of Rex Dackel.
        ("F1 unseen", 1 / 2, 1 / 2),
    ],
)
def test_unigram_f1(measure, precision, recall):
    expected = 100 * 2 * precision * recall / (precision + recall)
    assert score(measure, OUTPUTS, REFERENCES) == pytest.approx(expected)


def test_f1_by_training_frequency():
    assert scorer(*REFERENCES).f1_by_frequency(OUTPUTS) == {
        0: 200 * 1 / (2 + 2),  # Rex, UNK and Dackel
        1: 200 * 1 / (2 + 2),  # bellt and läuft
        2: 100,  # Hund
        4: 200 * 2 / (3 + 2),  # der
    }
    assert [frequency_band(count) for count in range(9)] == [0, 1, 2, 2, 4, 4, 4, 4, 8]
    assert scorer(*REFERENCES).class_sizes() == {"all": 7, "rare": 4, "unseen": 2}


def test_f1_splits_off_punctuation_and_minds_case():
    assert score("F1 all", ["Der Hund, bellt."], ["der Hund bellt!"]) == 200 * 2 / (5 + 4)


def test_empty_outputs_score_zero_and_an_empty_class_has_no_score():
    scores = scorer("der Hund bellt").estimates([""])
    assert math.isnan(scores.pop("F1 unseen").value)
    assert [estimate.value for estimate in scores.values()] == [0, 0, 0, 0]


def test_the_interval_of_a_proportion_is_the_binomial_one():
    # 50 ± 1.96 × √(400 × 1/2 × 1/2) / 4
    estimate = bootstrap([[0], [1]] * 200, lambda total: total[0] / 4)
    assert estimate.value == 50
    assert estimate.interval() == pytest.approx((45.1, 54.9), abs=0.5)


def test_differences_are_paired():
    lower, higher = (bootstrap([[line + gain] for line in range(20)], sum) for gain in (0, 1))
    assert lower.interval()[1] > higher.interval()[0]
    assert (higher - lower).interval() == (20, 20)


def test_resamples_without_a_score_are_left_out_of_the_interval():
    assert Estimate(7, np.array([7, math.nan, 7])).interval() == (7, 7)


def test_back_off_takes_the_commonest_link_or_else_copies():
    sources, targets = ["red dog", "dog", "a dog"], ["Hund rot", "Köter", "Hund"]
    dictionary = backoff.dictionary_from(sources, targets, ["0-1 1-0", "0-0", "1-0"])
    assert dictionary == {"red": "rot", "dog": "Hund"}
    filled = backoff.fill_unknowns(["<unk>", "der", "<unk>"], [2, 1, 1], "the dog Rex", dictionary)
    assert filled == ["Rex", "der", "Hund"]


@pytest.mark.parametrize(
    ("dictionary", "expected"), [(None, "der UNK"), ({"dog": "Hund"}, "der Hund")]
)
def test_an_unknown_word_is_one_wrong_word_or_is_filled_in(dictionary, expected):
    renderer = Renderer([*CONTROLS, "der"], list, dictionary)
    assert renderer.text([Hypothesis([4, UNKNOWN_ID], [0, 1])], ["the dog"]) == [expected]


def test_text_that_spells_a_control_symbol_is_unknown():
    sentences = number(["a </s> b", ""], [*CONTROLS, "a"])
    assert sentences.padded(np.array([1, 0]), 4).tolist() == [
        [END_ID, PADDING_ID, PADDING_ID, PADDING_ID],
        [4, UNKNOWN_ID, UNKNOWN_ID, END_ID],
    ]


def test_an_epoch_has_every_pair_once_in_few_shapes():
    pairs = [([line] * (line % 40), [line] * (line % 7)) for line in range(4, 1004)]
    source, target = map(Sentences.of, zip(*pairs, strict=True))
    first, second = (
        training_batches(source, target, 200, np.random.default_rng(seed)) for seed in (1, 2)
    )
    found = [
        tuple(side[side != PADDING_ID].tolist() for side in rows)
        for batch in first
        for rows in zip(*batch, strict=True)
        if rows[0][0] != PADDING_ID
    ]
    assert sorted(found) == sorted(([*left, END_ID], [*right, END_ID]) for left, right in pairs)
    assert all(150 < batch[0].size <= 200 for batch in first)
    shapes = {batch.shape for batch in first}
    assert len(shapes) < 16
    assert shapes == {batch.shape for batch in second}
    assert [batch.tolist() for batch in first] != [batch.tolist() for batch in second]


def test_a_line_longer_than_a_batch_gets_one_of_its_own():
    lines = Sentences.of([[4] * 9, [5] * 9])
    batches = training_batches(lines, lines, 3, np.random.default_rng(0))
    assert [batch.shape for batch in batches] == [(2, 1, 10)] * 2


def curve_of(*scores):
    return [Validation(epoch, 1.5, chrf) for epoch, chrf in enumerate(scores, 1)]


@pytest.mark.parametrize(
    ("scores", "factor", "converged", "best_epoch"),
    [
        ([10, 20, 30, 40, 50], 1, False, 5),
        ([10, 9, 20, 19, 30], 1, False, 5),
        ([10, 9, 9, 20, 19], 1 / 2, False, 4),
        ([10, 9, 9, 9], 1 / 2, False, 1),
        ([10, 9, 9, 10.05, 9], 1 / 4, True, 4),  # The best is too slight to be a gain.
        ([10, 10.04, 10.08, 10.12, 10.16], 1 / 2, False, 5),  # Slight gains add up.
    ],
)
def test_the_schedule(scores, factor, converged, best_epoch):
    curve = curve_of(*scores)
    assert rate_factor(curve) == factor
    assert has_converged(curve, patience=4) == converged
    assert best_point(curve).epoch == best_epoch


def test_a_system_may_have_settings_of_its_own():
    system = parse_system("bpe:50,hidden-size=8,layer-norm=no")
    assert (system.name, system.size) == ("bpe:50,hidden-size=8,layer-norm=no", 50)
    common = Settings(hidden_size=16, seed=3)
    assert system.settings(common) == Settings(hidden_size=8, layer_norm=False, seed=3)


def test_odd_text_keeps_its_pairs_together(capsys):
    source = write(Path("en"), "\ufeffone\u2028two\r\n\r\nthree\x85 \tfour\0\r\nfar,too,long\nlast")
    target = write(Path("de"), "eins\nleer\ndrei\rvier\nlang\nletzte\n")
    assert read_pairs(source, target, max_chars=10) == (
        ["one two", "three four", "last"],
        ["eins", "drei vier", "letzte"],
    )
    assert "left out 2 " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("target", "arguments", "status", "message"),
    [
        (b"x\n", [], 1, "en has 2 lines, but de has 1"),
        (b"x\n\xff\n", [], 1, "de, line 2: not UTF-8"),
        (b"\n \n", [], 1, "no usable pair"),
        (b"x\ny\n", ["morphs"], 2, "not one of wunk"),
        (b"x\ny\n", ["chars:3"], 2, "takes no size"),
        (b"x\ny\n", ["bpe:0"], 2, "not a positive number"),
        (b"x\ny\n", ["bpe,layers=2"], 2, "not one of hidden-size"),
        (b"x\ny\n", ["chars,dropout=1"], 2, "dropout: 1.0 is not in the range"),
        (b"x\ny\n", ["wunk", "joint-bpe", "--transliterate", "no"], 1, "bpe joint-learn failed"),
    ],
)
def test_bad_input_is_refused_before_any_training(target, arguments, status, message):
    write("en", "a\nb\n")
    Path("de").write_bytes(target)
    files = "--languages en de --train en de --dev en de --test en de --work work"
    result = CliRunner().invoke(run.main, [*files.split(), *arguments])
    assert (result.exit_code, message in result.stderr) == (status, True), result.stderr
    assert not Path("work").exists()


@pytest.mark.parametrize("name", ["wunk:20", "chars", "bigrams:20", "bpe:50", "joint-bpe:50"])
def test_units_decode_to_detokenised_text(name):
    system = parse_system(name)
    lines = ["Anna wohnt in Berlin, sagt Ivan.", "Hund@@ & <Katze>?"]
    side = Side("de", sample("de").splitlines(), [], lines)
    text = system.segment(Segmenter(side, side, Path()), system.size)
    assert text.target.test != lines
    assert text.decode(text.target.test) == [lines[0], "Hund @ @ & < Katze >?"]


def test_bpe_dropout_cuts_the_same_text_afresh_within_the_vocabulary():
    sides = [Side(language, sample(language).splitlines(), [], []) for language in ("en", "de")]
    segmenter = Segmenter(*sides, Path())
    text = segmenter.joint_bpe_with_dropout(200)
    segmenter.joint_bpe(5)  # Another system must leave this one's codes alone.
    draws = [text.resample(*draw) for draw in [(0, 1), (0.3, 1), (0.3, 1), (0.3, 7)]]
    for side, (plain, first, same, other) in zip(
        [text.source, text.target], zip(*draws, strict=True), strict=True
    ):
        units, expected = text.numbered(side)
        assert plain.ids.tolist() == expected.ids.tolist()
        assert first.ids.tolist() == same.ids.tolist() != other.ids.tolist()
        assert len(first.ids) > len(plain.ids)
        spelled = [" ".join(units[each] for each in draw.ids) for draw in (first, plain)]
        assert spelled[0].replace("@@ ", "") == spelled[1].replace("@@ ", "")


def test_the_word_vocabulary_is_the_most_frequent_words():
    side = Side("de", TRAINING, [], [])
    text = Segmenter(side, side, Path()).words(2)
    assert text.vocabulary(text.target) == ["der\t4", "Hund\t2"]


def test_transliteration_splits_names_alike():
    english, russian = (Side(*side, [], []) for side in [("en", ["Ivan"] * 2), ("ru", ["Иван"])])
    plain, alike = (
        Segmenter(english, russian, Path(), table).joint_bpe(9).target.train
        for table in (None, "iso9")
    )
    assert (plain, alike) == (["И@@ в@@ а@@ н"], ["Иван"])


def test_a_missing_bpe_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("PATH", "")
    side = Side("de", TRAINING, [], [])
    with pytest.raises(click.ClickException, match="no bpe command"):
        Segmenter(side, side, Path()).characters(None)


def test_a_step_runs_again_only_when_its_settings_or_data_change():
    calls = []
    first, same, other_settings, other_data = (
        run_once(Path("steps"), {"epochs": epochs}, {"text": lines}, calls.append)
        for epochs, lines in [(1, ["a"]), (1, ["a"]), (2, ["a"]), (1, ["b"])]
    )
    assert same == first
    assert calls == [first, other_settings, other_data]
    assert [read(folder / "text") for folder in calls] == ["a\n", "a\n", "b\n"]


def test_an_interrupted_step_goes_on_in_its_folder():
    def interrupted(folder):
        write(folder / "checkpoint", "half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_once(Path("steps"), {}, {}, interrupted)
    found = []
    run_once(Path("steps"), {}, {}, lambda folder: found.append(read(folder / "checkpoint")))
    assert found == ["half"]


def outcome(name, lines, converged=True):
    fit = TRAINING[:1]
    return Outcome(name, fit, lines, lines, curve_of(9, 4.5), converged, (900, 1200), 2.5e6, 3.25)


def test_the_report():
    references = ["der Hund bellt | der", "der Hund läuft | Hund"]
    source = Side(r"$\en$", [], [], ["one", "two"])
    target = Side("de", [*TRAINING, "|"], references, references)
    outcomes = [outcome("bpe:9", references), outcome("wdict:9", ["", ""])]
    text = write_report(outcomes, source, target, 2, Path())
    assert text == read("report.md")
    assert "| `bpe:9` |" + " 100.0 (100.0, 100.0) |" * 4 + " n/a |" in text
    assert "| `bpe:9` |" + " +100.0 (+100.0, +100.0) |" * 4 + " n/a |" in text
    assert "| `bpe:9` | 100.0 | 100.0 | 100.0 | 1 of 2 | 900 / 1,200 | 2.5 M | 3.2 |" in text
    assert read("curves.tsv").split("\n")[1:3] == ["bpe:9\t1\t1.500\t9.00", "bpe:9\t2\t1.500\t4.50"]
    assert read("translations.tsv").split("\n")[:2] == [
        "source\treference\tbpe:9\twdict:9",
        f"one\t{references[0]}\t{references[0]}\t",
    ]
    assert r"$\en$ → de" in read("f1.svg")
    assert "wdict:9" in read("curves.svg")


def test_a_report_without_a_test_set_says_which_runs_were_cut_short():
    side = Side("de", TRAINING, TRAINING, [])
    text = write_report([outcome("chars", TRAINING, converged=False)], side, side, 2, Path())
    assert "| 1 of 2, cut short |" in text
    assert "Test set" not in text
