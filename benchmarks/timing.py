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


def report(name: str, ours: float, peer: float, unit: str = "s") -> None:
    both = f"ours {ours:8.3f} {unit}  peer {peer:8.3f} {unit}"
    print(f"{name:56} {both}  {peer / ours:5.2f}x", flush=True)
