"""The GPU if there is one, and how several threads share it."""

import os
import threading

import torch

# By default CUDA feeds all streams through eight queues, in which they wait for one another.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE.type == "cuda"

# Threads share the generator that draws first weights, and autograd's one thread for the GPU.
# So only one at a time may build a model, or record or free a CUDA graph.
exclusive = threading.Lock()

torch.backends.cuda.matmul.allow_tf32 = True


def use_own_stream() -> None:
    """Let this thread's kernels overlap with other threads'. One small model fills no GPU."""
    if ON_GPU and torch.cuda.current_stream() == torch.cuda.default_stream():
        torch.cuda.set_stream(torch.cuda.Stream())


def release_memory_if_short() -> None:
    """Freed graphs keep their memory until this, which stalls every stream."""
    if ON_GPU and torch.cuda.memory_reserved() > torch.cuda.mem_get_info()[1] / 2:
        torch.cuda.empty_cache()
