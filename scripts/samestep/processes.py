"""Share out jobs among the machine's cores.

A pool costs more to start and feed than small jobs take. A forked child already has the data, and
sends back only its results.
"""

import contextlib
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Only the command line sets this: a notebook's kernel is not ours to fork.
allowed = False

_MOST_WORKERS = 8


def in_processes(
    work: Callable[[Item], Result], items: Sequence[Item], fewest_each: int = 40
) -> Iterator[Result]:
    """`work` on each item, in order. It must have no effect besides its result.

    A process is started only for every `fewest_each` items.
    """
    can_fork = allowed and sys.platform == "linux" and threading.active_count() == 1
    cores = len(os.sched_getaffinity(0)) if can_fork else 1
    workers = max(min(cores, _MOST_WORKERS, len(items) // fewest_each), 1)
    size = -(-len(items) // workers)
    shares = [items[index * size : (index + 1) * size] for index in range(workers)]
    with contextlib.ExitStack() as children:
        pipes = [children.enter_context(_child(work, share)) for share in shares[1:]]
        yield from map(work, shares[0])
        for pipe, share in zip(pipes, shares[1:], strict=True):
            try:
                results = pickle.load(pipe)
            except (EOFError, pickle.UnpicklingError):
                # Whatever stopped the child will be raised here, if it happens again.
                results = map(work, share)
            yield from results


@contextlib.contextmanager
def _child(work: Callable[[Item], Result], share: Sequence[Item]) -> Iterator[BinaryIO]:
    reading, writing = os.pipe()
    process = None
    with contextlib.suppress(OSError):  # a login node may allow no more processes
        process = os.fork()
    if process == 0:
        try:
            os.close(reading)
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump([work(item) for item in share], pipe, pickle.HIGHEST_PROTOCOL)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as received:
            yield received
    finally:
        if process:
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)
