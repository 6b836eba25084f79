"""Tells glibc what to do with freed memory. Other C libraries are left alone."""

import ctypes
import gc
import mmap
import platform
import re
from pathlib import Path

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # from malloc.h
# Left alone, glibc keeps freed arrays of up to 32 MB, in a separate heap for each thread.
SMALL = {M_ARENA_MAX: 1, M_MMAP_THRESHOLD: 2**20, M_TRIM_THRESHOLD: 2**23}
# But it also hands back the top of the heap, whose pages the system must then clear again.
QUICK = {M_ARENA_MAX: 1, M_MMAP_THRESHOLD: 2**25, M_TRIM_THRESHOLD: 2**28}

_UNCHANGED_CODE = re.compile(r"^(\w+)-(\w+) r-.p .*\.so[.\d]*\n(?:.*\n)*?Anonymous: +(\d+)", re.M)
_code: list[tuple[int, int]] = []  # addresses and sizes
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def set_heap(options: dict[int, int]) -> None:
    """SMALL suits a server that must stay within its memory, and QUICK one job in a terminal."""
    if _glibc:
        for option, amount in options.items():
            _glibc.mallopt(option, amount)


def note_library_code() -> None:
    """Starting up touches about 100 MB of code that no fit needs, and a host counts it as memory.

    `release_unused` then lets go of these pages, and those in use come back from their files. Call
    it before any thread starts, so that no library is half loaded.
    """
    if _glibc:
        listed = _UNCHANGED_CODE.findall(Path("/proc/self/smaps").read_text(errors="replace"))
        _code[:] = [
            (int(a, 16), int(b, 16) - int(a, 16)) for a, b, changed in listed if changed == "0"
        ]


def release_unused() -> None:
    gc.collect()  # fits hold their arrays in reference cycles
    if _glibc:
        _glibc.malloc_trim(0)
        for start, size in _code:
            _glibc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(size), mmap.MADV_DONTNEED)
