"""What the benchmarks share."""

import statistics
import time
from collections.abc import Callable


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median of a few tries."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def report(name: str, ours: float, peer: float) -> None:
    print(f"{name:56} ours {ours:8.3f} s  peer {peer:8.3f} s  {peer / ours:5.2f}x", flush=True)
