"""An encoder-decoder with additive attention, after Bahdanau, Cho and Bengio (2015).

A GRU reads the source in each direction, and their states are each position's annotation. At each
step the decoder's GRU reads the last unit and the last context, and attends to the annotations for
a new context. Its state and that context predict the next unit.

Nothing here branches on a tensor's values, so that a whole update can be one CUDA graph.
"""

from typing import NamedTuple

import torch
from recurrence import GATES, BidirectionalGRU, gru_step
from settings import Settings
from torch import Tensor, nn
from torch.nn import functional
from vocabulary import PADDING_ID, START_ID

# This is finite so that an empty row's attention is not NaN.
MASKED_SCORE = -1e4
# Matrix products on a GPU are several times slower unless their sizes are multiples of this.
ALIGNMENT = 8


class Encoded(NamedTuple):
    annotations: Tensor  # row, source position, feature
    keys: Tensor  # the annotations' term in the attention scores
    padding_scores: Tensor  # `MASKED_SCORE` at padding, and zero elsewhere


class DecoderState(NamedTuple):
    hidden: Tensor
    context: Tensor


def aligned(size: int) -> int:
    return size + -size % ALIGNMENT


def embedding_rows(source_units: list[str], target_units: list[str], share: bool) -> list[int]:
    """Each source id's row in the one table of embeddings, which starts with the target's."""
    rows = {unit: row for row, unit in enumerate(target_units)} if share else {}
    own_units = [unit for unit in source_units if unit not in rows]
    rows |= {unit: row for row, unit in enumerate(own_units, aligned(len(target_units)))}
    return [rows[unit] for unit in source_units]


class Translator(nn.Module):
    def __init__(self, source_units: list[str], target_units: list[str], settings: Settings):
        super().__init__()
        self.settings = settings
        self.target_size = len(target_units)
        size, half = settings.hidden_size, aligned(settings.hidden_size // 2 or 1)
        norm = nn.LayerNorm if settings.layer_norm else nn.Identity

        rows = embedding_rows(source_units, target_units, settings.share_embeddings)
        self.register_buffer("source_rows", torch.tensor(rows))
        self.embeddings = nn.Embedding(max(aligned(self.target_size), max(rows) + 1), size)
        nn.init.uniform_(self.embeddings.weight, -0.1, 0.1)
        self.source_norm, self.target_norm = norm(size), norm(size)

        self.encoder = BidirectionalGRU(size, half)
        self.annotation_norm = norm(2 * half)
        self.bridge = nn.Linear(2 * half, size)

        self.key = nn.Linear(2 * half, half)
        self.query = nn.Linear(size, half, bias=False)
        self.score = nn.Linear(half, 1, bias=False)

        self.unit_gates = nn.Linear(size, GATES * size)
        self.hidden_gates = nn.Linear(size, GATES * size, bias=False)
        if settings.input_feeding:
            self.context_gates = nn.Linear(2 * half, GATES * size, bias=False)
        self.readout = nn.Sequential(nn.Linear(size + 2 * half, size), norm(size))
        self.output_bias = nn.Parameter(torch.zeros(aligned(self.target_size)))

    def forward(self, source: Tensor, target: Tensor, random: torch.Generator) -> Tensor:
        """The logits of each target position, given the true units before it, with dropout."""
        encoded, state = self.encode(source, random)
        previous = functional.pad(target[:, :-1], (1, 0), value=START_ID)
        states = []
        for unit_terms in self.read_target(previous.T, random).unbind():
            state, _ = self.step(unit_terms, state, encoded)
            states.append(state)
        stacked = DecoderState(*(torch.stack(parts, 1) for parts in zip(*states, strict=True)))
        return self.logits(stacked, random)

    def encode(
        self, source: Tensor, random: torch.Generator | None = None
    ) -> tuple[Encoded, DecoderState]:
        is_text = source != PADDING_ID
        masks = self.settings.mask_padding or not self.training
        is_read = is_text if masks else torch.ones_like(is_text)
        lengths = is_read.sum(1, keepdim=True)

        embedded = self._drop(self.source_norm(self.embeddings(self.source_rows[source])), random)
        annotations = self._drop(self.annotation_norm(self.encoder(embedded, lengths)), random)

        mean = (annotations * is_read.unsqueeze(2)).sum(1) / lengths.clamp(min=1)
        keys = self.key(annotations)
        # Casting to autocast's type once saves a copy at every step of the decoder.
        annotations, padding_scores = (x.to(keys) for x in (annotations, ~is_text * MASKED_SCORE))
        state = DecoderState(self.bridge(mean).tanh(), torch.zeros_like(annotations[:, 0]))
        return Encoded(annotations, keys, padding_scores), state

    def read_target(self, ids: Tensor, random: torch.Generator | None = None) -> Tensor:
        """Each unit's terms in the decoder's gates."""
        return self.unit_gates(self._drop(self.target_norm(self.embeddings(ids)), random))

    def step(
        self, input_terms: Tensor, state: DecoderState, encoded: Encoded
    ) -> tuple[DecoderState, Tensor]:
        """Read one target unit. Return the new state, and the attention to each source position."""
        if self.settings.input_feeding:
            input_terms = input_terms + self.context_gates(state.context)
        hidden = gru_step(input_terms, self.hidden_gates(state.hidden), state.hidden)
        scores = self.score((encoded.keys + self.query(hidden).unsqueeze(1)).tanh()).squeeze(2)
        attention = (scores + encoded.padding_scores).softmax(1, dtype=scores.dtype)
        context = (attention.unsqueeze(1) @ encoded.annotations).squeeze(1)
        return DecoderState(hidden, context), attention

    def logits(self, state: DecoderState, random: torch.Generator | None = None) -> Tensor:
        """The target's embeddings are the output layer too. Ids from `target_size` are filler."""
        output = self._drop(self.readout(torch.cat(state, -1)), random)
        weights = self.embeddings.weight[: len(self.output_bias)]
        return functional.linear(output, weights, self.output_bias)

    def _drop(self, values: Tensor, random: torch.Generator | None) -> Tensor:
        """Dropout from the model's own generator, since several models may train at once."""
        if random is None:
            return values
        kept = 1 - self.settings.dropout
        return values * torch.empty_like(values).bernoulli_(kept, generator=random).div_(kept)
