"""Settings of the whole process that make training faster. They are not for a host program's."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def tune_process() -> None:
    """Call it before torch is imported, which reads most of these once."""
    # Threads that spin while they wait make training crawl as soon as another program is busy. A
    # few microseconds of it bridge the gap between two operations, and do no such harm.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")

    # Each length of report gets its own routines, and the usual 1,024 kept would fill a gigabyte.
    for capacity in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(capacity, "96")

    # Left alone, glibc hands each freed tensor back to the system, and the next must fault it in.
    if GLIBC:
        GLIBC.mallopt(M_MMAP_THRESHOLD, 2**25)
        GLIBC.mallopt(M_TRIM_THRESHOLD, 2**28)


def release_memory() -> None:
    """Hand back what training has freed, which glibc would keep between the blocks still in use."""
    if GLIBC:
        GLIBC.malloc_trim(0)
