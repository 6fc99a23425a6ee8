"""Running tasks on threads, with results in order. The kernels release the GIL, so threads scale.

There is no reader or writer thread. A worker takes a task (one at a time, since that reads input),
does it, and then passes on every result whose turn has come, unless another worker is doing that.
"""

import threading
from collections.abc import Callable, Iterable

_SIGNAL_CHECK_SECONDS = 0.1


def run_in_order[Task, Result](
    tasks: Iterable[Task],
    new_worker: Callable[[], Callable[[Task], Result]],
    consume: Callable[[Result], object],
    workers: int,
) -> None:
    """Consume each task's result in order, or raise the first error. No task may be None.

    `new_worker` is called once in each thread that gets a task. The calling thread only waits, so
    that a signal can interrupt it at any time.
    """
    _Run(tasks, new_worker, consume, workers).wait()


def map_in_order[Task, Result](
    function: Callable[[Task], Result], tasks: Iterable[Task], workers: int
) -> list[Result]:
    results: list[Result] = []
    run_in_order(tasks, lambda: function, results.append, workers)
    return results


def interruptibly[Result](function: Callable[[], Result]) -> Result:
    """Call a kernel that may take seconds, and still answer Ctrl-C at once."""
    return map_in_order(lambda call: call(), [function], 1)[0]


class _End:
    def __init__(self, error: BaseException | None) -> None:
        self.error = error


class _Run[Task, Result]:
    def __init__(
        self,
        tasks: Iterable[Task],
        new_worker: Callable[[], Callable[[Task], Result]],
        consume: Callable[[Result], object],
        workers: int,
    ) -> None:
        self._tasks = iter(tasks)
        self._new_worker = new_worker
        self._consume = consume
        self._unstarted = workers
        self._taken = self._consumed = 0
        self._outcomes: dict[int, Result | _End] = {}  # by task number
        self._error: BaseException | None = None
        self._stopping = False
        self._taking = threading.Lock()
        self._handing_in = threading.Lock()  # decides which one worker consumes
        self._in_flight = threading.Semaphore(2 * workers)  # bounds the memory in use
        self._ended = threading.Event()

    def wait(self) -> None:
        threads = self._unstarted
        try:
            self._start_thread()
            # A signal that lands on a worker, as SIGXCPU does, cannot wake this thread.
            while not self._ended.wait(_SIGNAL_CHECK_SECONDS):
                pass
        finally:
            self._stopping = True
            self._ended.set()
            self._in_flight.release(threads)
        if self._error is not None:
            raise self._error

    def _start_thread(self) -> None:
        if self._unstarted:
            self._unstarted -= 1
            # A daemon, because after an error it may be waiting for input that never comes.
            try:
                threading.Thread(target=self._work, daemon=True).start()
            except RuntimeError as error:
                if self._taken == 0:  # otherwise the threads that exist will do
                    raise MemoryError from error

    def _work(self) -> None:
        worker = None
        while not self._stopping:
            self._in_flight.acquire()
            try:
                with self._taking:
                    if self._stopping:
                        return
                    number = self._taken
                    self._taken += 1
                    task = next(self._tasks, None)
                    if task is not None:
                        self._start_thread()
                if task is None:
                    outcome: Result | _End = _End(None)
                else:
                    worker = worker or self._new_worker()
                    outcome = worker(task)
            except BaseException as error:
                outcome = _End(error)
            self._hand_in(number, outcome)
            del outcome  # it may be large, and the next task may be long in coming

    def _hand_in(self, number: int, outcome: Result | _End) -> None:
        """After an `_End`, no more tasks are taken, but the earlier results are still consumed."""
        with self._handing_in:
            self._outcomes[number] = outcome
            if isinstance(outcome, _End):
                self._stopping = True
            is_next = number == self._consumed
        try:
            while is_next and not self._ended.is_set():
                is_next = self._consume_next()
        except BaseException as error:
            self._end(error)

    def _consume_next(self) -> bool:
        """Returns whether the next is ready too. If not, the worker that hands it in goes on."""
        outcome = self._outcomes.pop(self._consumed)
        if isinstance(outcome, _End):
            self._end(outcome.error)
            return False
        self._consume(outcome)
        self._in_flight.release()
        with self._handing_in:
            self._consumed += 1
            return self._consumed in self._outcomes

    def _end(self, error: BaseException | None) -> None:
        self._error = error
        self._ended.set()
