"""The process: its signals, its start and its end."""

import gc
import os
import signal
import sys
from typing import NoReturn

from bpe_cli.system import STOP_SIGNALS


def main() -> NoReturn:
    gc.disable()  # nothing large is in a cycle, and collecting slows the imports down
    status = 0
    try:
        for number in STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, _stop)
        from bpe_cli.cli.program import program

        program(prog_name="bpe")
    except SystemExit as ending:
        status = int(ending.code or 0)
    # Everything is flushed. Skip freeing the tables, and waiting for threads that wait for input.
    os._exit(status)


def _stop(number: int, frame: object) -> NoReturn:
    """Unwind, so that unfinished outputs are removed. A second signal must not cut that short."""
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)
    sys.exit(128 + number)


if __name__ == "__main__":
    main()
