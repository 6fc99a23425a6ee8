"""Gated recurrent units, written so that each step is as few kernels as can be.

A GRU's gates are the sum of a term from its input and a term from its state. The input's terms are
known in advance, so callers compute them for all positions in one large product.
"""

import torch
from torch import Tensor, nn

GATES = 3  # reset, update and candidate


def gru_step(input_terms: Tensor, hidden_terms: Tensor, hidden: Tensor) -> Tensor:
    """The next state of each row."""
    if hidden.is_cuda:  # `nn.GRUCell` calls this kernel, which does the lines below at once.
        return torch.ops.aten._thnn_fused_gru_cell(input_terms, hidden_terms, hidden)[0]
    input_reset, input_update, input_candidate = input_terms.chunk(GATES, 1)
    hidden_reset, hidden_update, hidden_candidate = hidden_terms.chunk(GATES, 1)
    candidate = (input_candidate + (input_reset + hidden_reset).sigmoid() * hidden_candidate).tanh()
    return candidate.lerp(hidden, (input_update + hidden_update).sigmoid())


def reverse_rows(sequences: Tensor, lengths: Tensor) -> Tensor:
    """Reverse the first `lengths` positions of each row, and leave its padding at the end."""
    positions = torch.arange(sequences.size(1), device=sequences.device)
    mirrored = torch.where(positions < lengths, lengths - 1 - positions, positions)
    return sequences.gather(1, mirrored.unsqueeze(2).expand_as(sequences))


class BidirectionalGRU(nn.Module):
    """Both directions read a row's padding last, so it changes no state within the text.

    `nn.GRU` needs packed sequences for that, and a CUDA graph cannot take their changing shapes.
    """

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.rightward, self.leftward = (nn.Linear(input_size, GATES * size) for _ in range(2))
        bound = size**-0.5
        self.recurrent = nn.Parameter(torch.empty(2, size, GATES * size).uniform_(-bound, bound))

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """Each position's two states, side by side. `lengths` is a column."""
        rows, size = len(inputs), self.recurrent.size(1)
        # The two directions step together, as one batch of twice the rows.
        terms = torch.cat([self.rightward(inputs), self.leftward(reverse_rows(inputs, lengths))])
        hidden, states = terms.new_zeros(2 * rows, size), []
        for input_terms in terms.transpose(0, 1).contiguous().unbind():
            hidden_terms = hidden.view(2, rows, size).bmm(self.recurrent).flatten(0, 1)
            hidden = gru_step(input_terms, hidden_terms, hidden)
            states.append(hidden)
        rightward, leftward = torch.stack(states, 1).chunk(2)
        return torch.cat([rightward, reverse_rows(leftward, lengths)], 2)
