"""The calls that only some operating systems have."""

import contextlib
import math
import mmap
import os
import signal
import stat
import sys

CAN_RESIZE_MAPPINGS = sys.platform == "linux"
PIPE_BYTES = 1 << 20  # the most that Linux gives without privileges

STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if sys.platform != "win32":
    STOP_SIGNALS.append(signal.SIGHUP)


def worker_count(requested: int) -> int:
    """Below 1 means all CPUs. Far more threads than CPUs would only cost memory."""
    cpus = available_cpus()
    return cpus if requested < 1 else min(requested, max(2 * cpus, 8))


def available_cpus() -> int:
    """The CPUs that this job was given, by its affinity, its container or Slurm."""
    limits = [len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1]
    with contextlib.suppress(KeyError, ValueError):
        limits.append(int(os.environ["SLURM_CPUS_PER_TASK"]))
    # The file says "max" where there is no quota.
    with contextlib.suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max", "rb") as file:
        quota, period = map(int, file.read().split())
        limits.append(math.ceil(quota / period))
    return max(min(limits), 1)


def map_memory(length: int) -> mmap.mmap:
    """Zeroed memory that is private even after a fork, in huge pages where there are any."""
    if sys.platform != "linux":
        return mmap.mmap(-1, length, access=mmap.ACCESS_COPY)
    mapping = mmap.mmap(-1, length, mmap.MAP_PRIVATE)  # unlike ACCESS_COPY, this allows resize
    with contextlib.suppress(OSError):
        mapping.madvise(mmap.MADV_HUGEPAGE)
    return mapping


def prepare_descriptor(descriptor: int) -> None:
    """Make sure that it blocks, and if it is a pipe, that it holds a whole block of text."""
    if sys.platform != "win32":
        os.set_blocking(descriptor, True)
    if sys.platform == "linux" and stat.S_ISFIFO(os.fstat(descriptor).st_mode):
        import fcntl

        with contextlib.suppress(OSError):  # this user's pipes are over their quota
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, PIPE_BYTES)


def inherited_descriptor(path: str) -> int | None:
    """The open descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, if any."""
    folder, name = os.path.split(path)
    if folder != "/dev/fd" and not os.path.islink(path):
        return None
    numbered = [int(name)] if folder in ("/dev/fd", "/proc/self/fd") and name.isdecimal() else []
    for descriptor in [*numbered, 1, 2]:
        with contextlib.suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return descriptor
    return None
