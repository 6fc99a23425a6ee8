"""Beam search, which also keeps where each unit attended."""

import math

import torch
from batching import group_by_length
from model import DecoderState, Encoded, Translator
from rendering import Hypothesis
from torch import Tensor
from vocabulary import END_ID, PADDING_ID, START_ID, Sentences

# Source positions in a batch, over all beams. A CPU loses by waiting for a batch's last line.
BATCH_UNITS = {"cpu": 4_000, "cuda": 100_000}
# A translation is cut off at this many units for each of the source's, and a few more.
LENGTH_RATIO, LENGTH_MARGIN = 3, 5
STEPS_BETWEEN_CHECKS = 4  # Asking whether a batch has ended waits for the GPU.


@torch.no_grad()
def translate(model: Translator, sources: Sentences, beam: int) -> list[Hypothesis]:
    device = model.output_bias.device
    by_line = {}
    for numbers, width in group_by_length(sources.lengths, BATCH_UNITS[device.type] // beam):
        source = torch.from_numpy(sources.padded(numbers, width)).to(device, torch.long)
        by_line.update(zip(numbers.tolist(), beam_search(model, source, beam), strict=True))
    return [by_line[number] for number in range(len(by_line))]


def beam_search(model: Translator, source: Tensor, beam: int) -> list[Hypothesis]:
    """The best translation of each row, by mean log-probability.

    Each line has `beam` rows. One that has ended keeps its place and score, and writes padding.
    """
    lines, device = len(source), source.device
    source = source.repeat_interleave(beam, 0)
    encoded, state = model.encode(source)
    max_lengths = (source != PADDING_ID).sum(1) * LENGTH_RATIO + LENGTH_MARGIN
    is_unit = (source != PADDING_ID) & (source != END_ID)
    first_rows = torch.arange(lines, device=device).unsqueeze(1) * beam

    scores = torch.full((lines, beam), -math.inf, device=device)
    scores[:, 0] = 0  # The other rows would only repeat this one.
    last = torch.full((len(source),), START_ID, device=device)
    ended = torch.zeros_like(last, dtype=torch.bool)
    paths = last.new_empty(len(source), 0, 2)  # row, step, then id and attended position
    for length in range(1, source.size(1) * LENGTH_RATIO + LENGTH_MARGIN + 1):
        state, attention, candidates = _expand(model, last, state, encoded, ended)
        size = candidates.size(1)
        scores, best = (scores.view(-1, 1) + candidates).view(lines, -1).topk(beam)
        parents, last = (first_rows + best // size).flatten(), (best % size).flatten()
        attended = (attention * is_unit).argmax(1)[parents]
        paths = torch.cat([paths[parents], torch.stack([last, attended], 1).unsqueeze(1)], 1)
        state = DecoderState(state.hidden[parents], state.context[parents])
        ended = ended[parents] | (last == END_ID) | (max_lengths <= length)
        if length % STEPS_BETWEEN_CHECKS == 0 and ended.all():
            break

    lengths = (paths[..., 0] != PADDING_ID).sum(1).view(lines, beam)
    winners = paths[first_rows.flatten() + (scores / lengths).argmax(1)].cpu().numpy()
    units = (path[(path[:, 0] != PADDING_ID) & (path[:, 0] != END_ID)] for path in winners)
    return [Hypothesis(*path.T.tolist()) for path in units]


def _expand(
    model: Translator, last: Tensor, state: DecoderState, encoded: Encoded, ended: Tensor
) -> tuple[DecoderState, Tensor, Tensor]:
    """The next state, its attention, and the log-probability of each id that may follow."""
    state, attention = model.step(model.read_target(last), state, encoded)
    candidates = model.logits(state)[:, : model.target_size].log_softmax(1)
    candidates.masked_fill_(ended.unsqueeze(1), -math.inf)
    candidates[:, START_ID] = -math.inf
    candidates[:, PADDING_ID] = torch.where(ended, 0.0, -math.inf)
    return state, attention, candidates
