"""Keeping Python's threads away from R's console.

In RStudio and the like, reticulate passes whatever Python prints straight to R, which only the
main thread may call. A progress bar in another thread would break that rule.
"""

import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


class _MainThreadStream:
    """Other threads' text waits until the main thread next writes."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._waiting: deque[str] = deque()

    def write(self, text: str) -> int:
        self._waiting.append(text)
        self._pass_on()
        return len(text)

    def _pass_on(self) -> None:
        while self._waiting and threading.current_thread() is threading.main_thread():
            self._stream.write(self._waiting.popleft())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def printing_on_main_thread() -> Iterator[None]:
    streams: list[Any] = [_MainThreadStream(sys.stdout), _MainThreadStream(sys.stderr)]
    try:
        with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
            yield
    finally:
        for stream in streams:
            stream._pass_on()
