"""A setting of the C library's allocator, for processes that do nothing but train."""

import ctypes
import platform

#: The numbers of two parameters of glibc's `mallopt`.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Have glibc keep large blocks that are freed. Mapping them anew for each update makes it far slower."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 1 << 30)
        ctypes.CDLL(None).mallopt(_MMAP_THRESHOLD, 1 << 25)
