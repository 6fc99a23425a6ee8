"""Ordered workers. Events force the interleavings, so a busy machine fails nothing."""

import itertools
import threading
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import Runner

from bpe_cli import system
from bpe_cli.streams.workers import interruptibly, map_in_order, run_in_order

PATIENCE = 30  # seconds, spent only by a test that fails


@given(st.integers(1, 7).flatmap(lambda count: st.permutations(range(count))))
def test_results_are_in_order_however_the_tasks_finish(finishing):
    turns = [threading.Event() for _ in range(len(finishing) + 1)]
    turns[0].set()

    def work(task):
        assert turns[finishing.index(task)].wait(PATIENCE)
        turns[finishing.index(task) + 1].set()
        return -task

    tasks = range(len(finishing))
    assert map_in_order(work, tasks, len(tasks)) == [-task for task in tasks]


@pytest.mark.parametrize("workers", [1, 2, 7])
@pytest.mark.parametrize("count", [0, 1, 500])
def test_each_thread_has_one_worker_of_its_own(workers, count):
    owners, results = [], []

    def new_worker():
        owners.append(owner := threading.current_thread())
        return lambda task: (task, threading.current_thread() is owner)

    run_in_order(range(count), new_worker, results.append, workers)
    assert results == [(task, True) for task in range(count)]
    assert len(owners) == len(set(owners)) <= min(workers, count)
    assert threading.current_thread() not in owners


@pytest.mark.parametrize("workers", [2, 5])
def test_a_slow_task_lets_the_others_get_only_so_far_ahead(workers):
    """This is what bounds the memory in use."""
    started = [threading.Event() for _ in range(40)]

    def work(task):
        started[task].set()
        if task == 0:
            assert started[2 * workers - 1].wait(PATIENCE)
            assert not started[2 * workers].wait(0.1)
        return task

    assert map_in_order(work, range(40), workers) == list(range(40))


@pytest.mark.parametrize("workers", [1, 7])
@pytest.mark.parametrize("stage", ["reading", "working", "consuming"])
def test_an_error_comes_after_the_earlier_results_and_ends_endless_tasks(stage, workers):
    def step(name, task):
        if (name, task) == (stage, 20):
            raise KeyError(name)
        return task

    consumed = []
    with pytest.raises(KeyError, match=stage):
        run_in_order(
            (step("reading", task) for task in itertools.count()),
            lambda: lambda task: step("working", task),
            lambda task: consumed.append(step("consuming", task)),
            workers,
        )
    assert consumed == list(range(20))


def test_the_error_of_the_earliest_task_wins_though_it_comes_last():
    second_failed = threading.Event()

    def work(task):
        if task == 0:
            assert second_failed.wait(PATIENCE)
        second_failed.set()
        raise KeyError(task)

    with pytest.raises(KeyError, match="0"):
        map_in_order(work, range(2), 2)


def test_an_error_does_not_wait_for_input_that_never_comes():
    reading, over, waits = threading.Event(), threading.Event(), []

    def tasks():
        yield 0
        reading.set()
        waits.append(over.wait(PATIENCE))

    with pytest.raises(ZeroDivisionError):
        map_in_order(lambda task: reading.wait(PATIENCE) / task, tasks(), 2)
    assert reading.is_set() and waits == []
    over.set()


def allow_threads(monkeypatch, count):
    starts, start = itertools.count(), threading.Thread.start

    def limited_start(thread):
        if next(starts) >= count:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", limited_start)


def test_the_threads_that_could_start_do_all_the_work(monkeypatch):
    allow_threads(monkeypatch, 1)
    assert map_in_order(str, range(3), 7) == ["0", "1", "2"]


def test_no_thread_at_all_is_a_lack_of_memory(monkeypatch):
    allow_threads(monkeypatch, 0)
    with pytest.raises(MemoryError):
        map_in_order(str, range(3), 7)


def test_interruptibly_leaves_the_calling_thread_free_for_signals():
    assert interruptibly(threading.current_thread) is not threading.current_thread()
    assert interruptibly(lambda: None) is None


@pytest.mark.parametrize(
    "cpus, requested, expected",
    [(3, -1, 3), (3, 0, 3), (3, 1, 1), (1, 7, 7), (1, 1024, 8), (16, 31, 31), (16, 1024, 32)],
)
def test_workers_are_capped_at_twice_the_cpus_or_eight(monkeypatch, cpus, requested, expected):
    monkeypatch.setattr(system, "available_cpus", lambda: cpus)
    assert system.worker_count(requested) == expected


def test_a_command_keeps_to_the_cap(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    spy = {"autospec": True, "side_effect": threading.Thread.start}
    with mock.patch.object(threading.Thread, "start", **spy) as start:
        assert Runner(4, 1024)("decode", text="a@@ b\n" * 200) == "ab\n" * 200
    assert 1 < start.call_count <= 8
