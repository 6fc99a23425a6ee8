"""The translation experiment's parts that need PyTorch. See scripts/translation/test.

The default run collects this file too, so the tests import those parts themselves.
"""

import itertools
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import DATA, ROOT, read

sys.path.insert(0, str(ROOT / "scripts" / "translation"))

from settings import Settings
from vocabulary import CONTROLS, END_ID, PADDING_ID, UNKNOWN_ID, Sentences

pytestmark = pytest.mark.translation

# The sample is the test set too: 32 lines are enough to learn by heart, and no more.
FILES = [DATA / "sample.en", DATA / "sample.de"]
COMMAND = [
    *[sys.executable, ROOT / "scripts" / "translation" / "run.py", "--languages", "en", "de"],
    *["--train", *FILES, "--dev", *FILES, "--test", *FILES, "--work", "work", "--rare-rank", "20"],
    *["--hidden-size", "48", "--batch-words", "60", "--learning-rate", "0.02", "--dropout", "0.1"],
    *["--max-epochs", "24", "--validate-every", "8"],
]
SYSTEMS = [
    "wunk:100",
    "wdict:100",
    "chars",
    "bigrams:100",
    "bpe:150",
    "joint-bpe:300",
    "bpe-dropout:300",
    "raw:700",
    "sentencepiece:700",
]


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # more only slow so small a model down


def experiment(*arguments):
    result = subprocess.run([*COMMAND, *arguments], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return result


def trained_epochs(result):
    return [int(epoch) for epoch in re.findall(r": epoch (\d+)", result.stderr)]


def test_every_system_learns_and_nothing_is_trained_twice():
    first = experiment(*SYSTEMS, "--jobs", "2")
    assert first.stdout == read("work/report.md")
    rows = re.findall(r"^\| `(\S+)` \| \S+ \(.*?\) \| (\d\S*) \(", first.stdout, re.MULTILINE)
    chrf = {name: float(score) for name, score in rows}
    assert list(chrf) == SYSTEMS
    assert min(chrf.values()) > 40
    assert chrf["wdict:100"] > chrf["wunk:100"]
    assert len(list(Path("work/models").iterdir())) == len(SYSTEMS) - 1

    lines = [line.split("\t") for line in read("work/translations.tsv").splitlines()]
    outputs = {name: " ".join(column) for name, *column in zip(*lines, strict=True)}
    assert [name for name in SYSTEMS if "UNK" in outputs[name]] == ["wunk:100"]
    assert not re.search("@@|▁|</s>", " ".join(outputs.values()))

    second = experiment(*SYSTEMS)
    assert (second.stdout, trained_epochs(second)) == (first.stdout, [])


def test_a_killed_run_ends_as_a_whole_one_and_a_changed_one_starts_again():
    arguments = ["bpe-dropout:150", "--validate-every", "3", "--checkpoint-seconds", "0"]
    with subprocess.Popen([*COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "epoch 6," in line)
        process.kill()
    assert trained_epochs(experiment(*arguments))[0] > 6
    experiment(*arguments, "--work", "whole")
    assert read("work/curves.tsv") == read("whole/curves.tsv")
    assert trained_epochs(experiment(*arguments, "--max-epochs", "4")) == [3, 4]


UNITS = [*CONTROLS, "a", "b"]


def small_model(**settings):
    from training import build_model

    return build_model(UNITS, UNITS, Settings(hidden_size=16, **settings))


def logits(model, source, target):
    import torch

    with torch.no_grad():
        return model(torch.tensor([source]), torch.tensor([target]), None)[0, :, : len(UNITS)]


@pytest.mark.parametrize("masked", [True, False])
def test_padding_changes_nothing_unless_it_is_unmasked(masked):
    model, source = small_model(mask_padding=masked), [4, 5, 5, END_ID]
    plain, padded = (logits(model, source + [PADDING_ID] * count, [5, 4]) for count in (0, 3))
    assert plain.allclose(padded, atol=1e-5) == masked


def test_the_encoder_is_pytorchs_gru_on_packed_rows():
    import torch
    from device import DEVICE
    from recurrence import BidirectionalGRU
    from torch.nn.utils import rnn

    torch.manual_seed(1)
    ours, theirs = BidirectionalGRU(5, 4), torch.nn.GRU(5, 4, batch_first=True, bidirectional=True)
    weights = {}
    for suffix, layer, recurrent in zip(
        ["l0", "l0_reverse"], [ours.rightward, ours.leftward], ours.recurrent, strict=True
    ):
        weights[f"weight_ih_{suffix}"], weights[f"bias_ih_{suffix}"] = layer.weight, layer.bias
        weights[f"weight_hh_{suffix}"], weights[f"bias_hh_{suffix}"] = recurrent.T, torch.zeros(12)
    theirs.load_state_dict(weights)

    inputs, lengths = torch.randn(3, 6, 5), torch.tensor([6, 4, 1])
    expected = rnn.unpack_sequence(theirs(rnn.pack_padded_sequence(inputs, lengths, True))[0])
    found = ours.to(DEVICE)(inputs.to(DEVICE), lengths.to(DEVICE).unsqueeze(1)).cpu()
    for row, states in zip(found, expected, strict=True):
        assert row[: len(states)].allclose(states, atol=2e-3)  # A GPU multiplies in TF32.


@pytest.mark.parametrize("feeding", [True, False])
def test_only_input_feeding_shows_the_decoder_its_last_context(feeding):
    import torch

    model = small_model(input_feeding=feeding)
    encoded, state = model.encode(torch.tensor([[4, END_ID]]))
    embedded = model.read_target(torch.tensor([5]))
    first, second = (
        model.step(embedded, state._replace(context=state.context + shift), encoded)[0].hidden
        for shift in (0, 1)
    )
    assert first.equal(second) != feeding


def test_a_unit_of_both_languages_shares_its_embedding_on_request():
    from model import embedding_rows

    assert embedding_rows(["x", "b"], ["a", "b"], share=True) == [8, 1]
    assert embedding_rows(["x", "b"], ["a", "b"], share=False) == [8, 9]


@pytest.mark.parametrize("seed", range(1, 7))
def test_a_wide_beam_finds_the_best_of_all_translations(seed, monkeypatch):
    import search

    monkeypatch.setattr(search, "LENGTH_RATIO", 0)
    monkeypatch.setattr(search, "LENGTH_MARGIN", 3)
    model = small_model(seed=seed).eval()
    model.embeddings.weight.data *= 4  # Flat predictions would tie.
    units = [UNKNOWN_ID, 4, 5]
    possible = [
        [*ids, END_ID][:3] for length in range(4) for ids in itertools.product(units, repeat=length)
    ]

    def best(source):
        def mean_score(target):
            scores = logits(model, [*source, END_ID], target).log_softmax(1)
            return scores[range(len(target)), target].mean()

        return [each for each in max(possible, key=mean_score) if each != END_ID]

    sources = [[4], [5, 4, 5, 5], [5, 5]]
    found = search.translate(model, Sentences.of(sources), beam=len(possible))
    assert [hypothesis.ids for hypothesis in found] == [best(source) for source in sources]
    for source, (_, attended) in zip(sources, found, strict=True):
        assert all(position < len(source) for position in attended)


def test_training_stops_on_a_plateau_and_keeps_the_best_weights():
    from training import TrainingData, train

    lines = Sentences.of([[4, 5], [5]])
    data = TrainingData(UNITS, UNITS, (lines, lines), batch_units=6, resample=None)
    settings = Settings(hidden_size=16, validate_every=1, patience=2)
    biases, announced = [], []

    def score(model):
        biases.append(model.output_bias.tolist())
        return [1, 3, 2, 2, 9][len(biases) - 1]

    model, curve = train(data, settings, score, announced.append, None, Path("checkpoint"), 60)
    assert [point.chrf for point in curve] == [1, 3, 2, 2]
    assert announced == curve
    assert model.output_bias.tolist() == biases[1] != biases[3]
