"""Gives freed memory back to the system."""

import ctypes


def release_freed() -> None:
    """glibc otherwise keeps what a closed model or pipeline took, and a door seems to grow."""
    ctypes.CDLL(None).malloc_trim(0)
