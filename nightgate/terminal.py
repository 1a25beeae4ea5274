"""The standard streams of `nightgate run`, whether they are a terminal, a pipe or a journal."""

import os
import select
import sys
import termios
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

_LOCAL_MODES = 3  # their place among a terminal's attributes
_POLL_SEC = 0.1


def keep_stdout_to_ourselves() -> None:
    """From now on, what a native library prints goes to stderr. TensorRT and Argus both print."""
    sys.stdout.flush()
    ours = os.dup(1)
    os.dup2(2, 1)
    sys.stdout = os.fdopen(ours, "w", encoding=sys.stdout.encoding, errors=sys.stdout.errors)


def is_journal(stream: TextIO) -> bool:
    """Whether systemd keeps what is written there, as systemd.exec(5) says to test."""
    status = os.fstat(stream.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"


@contextmanager
def taking_typed_lines(on_line: Callable[[str], None]) -> Iterator[None]:
    """Nothing that is typed is echoed. With no terminal, or in the background, it does nothing."""
    if not _in_foreground():
        yield
        return
    stop = threading.Event()

    def read() -> None:
        while not stop.is_set():
            readable, _, _ = select.select([0], [], [], _POLL_SEC)
            if not (readable and _in_foreground()):
                stop.wait(_POLL_SEC if readable else 0)
            elif line := os.read(0, 1024).decode(errors="replace").strip():
                on_line(line)

    before = termios.tcgetattr(0)
    silent = termios.tcgetattr(0)
    silent[_LOCAL_MODES] &= ~termios.ECHO
    termios.tcsetattr(0, termios.TCSANOW, silent)
    reader = threading.Thread(target=read, name="terminal", daemon=True)
    reader.start()
    try:
        yield
    finally:
        stop.set()
        reader.join()
        if _in_foreground():
            # With a flush, so that a half-typed PIN does not reach the shell.
            termios.tcsetattr(0, termios.TCSAFLUSH, before)


def _in_foreground() -> bool:
    """A background job that touches its terminal is stopped, and its door with it."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return os.isatty(0)  # a terminal that is not the one that controls us has no jobs
