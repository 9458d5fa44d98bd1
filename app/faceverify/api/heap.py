"""Control of the freed memory that glibc keeps. Other C libraries need none."""

import ctypes
import gc
import platform

M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
# Above the buffers of a camera frame, which are then reused without page faults.
MAX_HEAP_BLOCK_BYTES = 4 * 1024 * 1024


def load_glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def limit_heap_retention() -> None:
    """Fix glibc's thresholds. After one large upload, it would raise them to 32 and 64 MB."""
    if glibc := load_glibc():
        glibc.mallopt(M_MMAP_THRESHOLD, MAX_HEAP_BLOCK_BYTES)
        glibc.mallopt(M_TRIM_THRESHOLD, 2 * MAX_HEAP_BLOCK_BYTES)


def freeze_heap() -> None:
    """Release startup's garbage, and exempt what remains from garbage collection.

    A full collection of the libraries' objects would pause every request, and would copy the
    pages that forked workers share.
    """
    gc.collect()
    gc.freeze()
    if glibc := load_glibc():
        glibc.malloc_trim(0)
