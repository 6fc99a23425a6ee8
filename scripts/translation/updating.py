"""Update a model's weights, batch by batch.

A recurrent network is thousands of tiny kernels, and Python cannot launch them as fast as a GPU
runs them. So on a GPU the update for each shape of batch is recorded once as a CUDA graph and then
replayed.
"""

import copy

import numpy as np
import torch
from device import DEVICE, ON_GPU, exclusive, release_memory_if_short
from model import Translator
from torch import Tensor
from torch.nn import functional
from vocabulary import PADDING_ID

MAX_GRADIENT_NORM = 1.0
WARMUP_EPOCHS = 2


class Updater:
    """A model in training, with Adam's state and a moving average of its weights.

    The average spans about an epoch. It is what translates, because its scores are steady enough
    to tell when training has stopped helping.
    """

    def __init__(self, model: Translator) -> None:
        self.settings = model.settings
        self.average = copy.deepcopy(model).to(DEVICE).eval().requires_grad_(False)
        self.model = model.to(DEVICE)
        self.random = torch.Generator(DEVICE)
        # A graph reads and writes fixed addresses, so whatever changes between updates is a tensor.
        self.learning_rate, self.average_weight, self.loss_sum = (
            torch.zeros((), device=DEVICE) for _ in range(3)
        )
        self.optimizer = torch.optim.Adam(
            model.parameters(), self.learning_rate, (0.9, 0.98), fused=True, capturable=ON_GPU
        )
        self.graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor]] = {}
        self.memory_pool = torch.cuda.graph_pool_handle() if ON_GPU else None
        self.warmed_up = False

    def train_epoch(self, batches: list[np.ndarray], epoch: int, rate: float, seed: int) -> float:
        """Return the mean loss of a target unit. The first `epoch` is 1."""
        self.random.manual_seed(seed)
        self.loss_sum.zero_()
        self.average_weight.fill_(1 / len(batches))
        flat = torch.from_numpy(np.concatenate(batches, axis=None)).to(DEVICE)
        for index, ids in enumerate(flat.split([batch.size for batch in batches])):
            progress = (epoch - 1 + (index + 1) / len(batches)) / WARMUP_EPOCHS
            self.learning_rate.fill_(rate * min(1, progress))
            (self._replay if ON_GPU else self._update)(ids.view(batches[index].shape))
        return self.loss_sum.item() / sum(int((each[1] != PADDING_ID).sum()) for each in batches)

    def state_dict(self) -> dict:
        return {
            name: getattr(self, name).state_dict() for name in ("model", "average", "optimizer")
        }

    def load_state_dict(self, state: dict) -> None:
        for name, part in state.items():
            getattr(self, name).load_state_dict(part)
        self.optimizer.param_groups[0].update(lr=self.learning_rate, capturable=ON_GPU)

    def close(self) -> None:
        with exclusive:
            self.graphs.clear()
            release_memory_if_short()

    def _update(self, batch: Tensor) -> None:
        source, target = batch
        with torch.autocast(DEVICE.type, torch.bfloat16, self.settings.precision == "bf16"):
            logits = self.model(source, target, self.random)
        loss = functional.cross_entropy(
            logits.flatten(0, 1),
            target.flatten(),
            ignore_index=PADDING_ID,
            reduction="none",
            label_smoothing=self.settings.label_smoothing,
        ).sum(dtype=torch.float32)
        # Dividing by the batch's room gives a unit the same weight in a full batch and a thin one.
        (loss / target.numel()).backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM)
        self.optimizer.step()
        self.optimizer.zero_grad()
        with torch.no_grad():
            self.loss_sum += loss
            for mean, weight in zip(
                self.average.parameters(), self.model.parameters(), strict=True
            ):
                mean.lerp_(weight, self.average_weight)

    def _replay(self, batch: Tensor) -> None:
        if not self.warmed_up:  # Adam and the libraries make their state in the first update.
            with exclusive:
                self._update(batch)
            self.warmed_up = True
            return
        if batch.shape not in self.graphs:
            self.graphs[batch.shape] = self._record(batch.clone())
        graph, graph_input = self.graphs[batch.shape]
        graph_input.copy_(batch)
        graph.replay()

    def _record(self, batch: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        # `torch.cuda.graph` would wait for the whole GPU, and so for every other model.
        with exclusive:
            graph = torch.cuda.CUDAGraph()
            graph.register_generator_state(self.random)
            graph.capture_begin(self.memory_pool, capture_error_mode="thread_local")
            try:
                self._update(batch)
            finally:
                graph.capture_end()
        return graph, batch
