"""R embedded in a Python host, through rpy2's low-level interface."""

import locale
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

_OPTIONS: Any = ("rpy2", "--quiet", "--no-save", "--no-restore", "--no-init-file")


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def _process_state_kept() -> Iterator[None]:
    """Undo what starting R does to the SIGINT handler, the locale and the environment."""
    handler, before = signal.getsignal(signal.SIGINT), dict(os.environ)
    language = locale.setlocale(locale.LC_ALL)
    try:
        yield
    finally:
        if _on_main_thread() and handler is not None:
            signal.signal(signal.SIGINT, handler)
        locale.setlocale(locale.LC_ALL, language)
        # R goes on reading its own variables, so those that it added stay.
        for name in os.environ.keys() - before.keys():
            if not name.startswith("R_"):
                del os.environ[name]
        os.environ.update(before)


class EmbeddedR:
    """Starts R, or joins the session that the user already started."""

    def __init__(self, source: str) -> None:
        beside_python = Path(sys.prefix, "lib", "R")
        if beside_python.is_dir():
            # An environment that was never activated has R, but not on the PATH.
            os.environ.setdefault("R_HOME", str(beside_python))
        from rpy2 import rinterface
        from rpy2.rinterface_lib import embedded, openrlib

        self._r, self._library, self._ffi = rinterface, openrlib.rlib, openrlib.ffi
        self._lock: Any = openrlib.rlock
        with self._lock:
            if not embedded.isinitialized():
                embedded.set_initoptions(_OPTIONS)
                with _process_state_kept():
                    # Without a folder to write in, R would end the process. This raises instead.
                    os.environ["TMPDIR"] = tempfile.gettempdir()
                    rinterface.initr(interactive=False)
            base = rinterface.baseenv
            self._dispatch = base["eval"](base["parse"](text=source), base["new.env"](parent=base))
        # A child forked while another thread is inside R would wait for the lock for ever.
        if hasattr(os, "register_at_fork"):
            lock: Any = self._lock
            os.register_at_fork(
                before=lock.acquire,
                after_in_parent=lock.release,
                after_in_child=lock._at_fork_reinit,
            )

    def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        with self._lock:
            converted = self._to_r(arguments)
            with self._interruptible():
                answer = self._dispatch(name, converted)
            try:
                return self._from_r(answer)
            finally:
                # Dropping an R object touches R, so it too happens under the lock.
                del answer, converted

    def native(self, held: Any) -> Any:
        with self._lock:
            return held.environment["forest"]

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """Pass Ctrl-C to R, which rpy2 alone would swallow, then to the user's own handler."""
        previous = signal.getsignal(signal.SIGINT)
        if not _on_main_thread() or not callable(previous):
            yield
            return
        pressed: list[Any] = []

        def interrupt(*details: object) -> None:
            pressed.append(details)
            self._library.R_interrupts_pending = 1

        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)
            self._library.R_interrupts_pending = 0
            if pressed:
                previous(*pressed[0])

    def _to_r(self, value: object) -> Any:
        r = self._r
        if value is None:
            return r.NULL
        if isinstance(value, _Held):
            return value.environment
        if isinstance(value, bool | np.bool_):
            return r.BoolSexpVector([bool(value)])
        if isinstance(value, str):
            return r.StrSexpVector([value])
        if isinstance(value, bytes | bytearray):
            return r.ByteSexpVector.from_memoryview(memoryview(value))
        if isinstance(value, dict):
            named = r.ListSexpVector([self._to_r(element) for element in value.values()])
            if value:
                named.names = r.StrSexpVector(list(value))
            return named
        if isinstance(value, list):
            return r.ListSexpVector([self._to_r(element) for element in value])
        if isinstance(value, r.Sexp):
            return value
        # Arrays that came over a network may be unaligned, which rpy2 refuses.
        array = np.require(value, np.float64, ["ALIGNED"])
        # rpy2 silently truncates a two-dimensional memoryview.
        vector = r.FloatSexpVector.from_memoryview(memoryview(array.ravel(order="F")))
        if array.ndim == 2:
            vector.do_slot_assign("dim", r.IntSexpVector(array.shape))
        return vector

    def _from_r(self, value: Any) -> Any:
        kinds = self._r.RTYPES
        if value.typeof == kinds.NILSXP:
            return None
        if value.typeof == kinds.REALSXP:
            # A view would be overwritten after R's next garbage collection.
            return np.array(value.memoryview(), dtype=np.float64) if len(value) else np.empty(0)
        if value.typeof == kinds.RAWSXP:
            # rpy2 has no public way to copy bytes in bulk. Its version is bounded for this.
            return bytes(self._ffi.buffer(self._library.RAW(value.__sexp__._cdata), len(value)))
        if value.typeof == kinds.STRSXP:
            return list(value)
        if value.typeof == kinds.VECSXP:
            elements = [self._from_r(element) for element in value]
            names = value.names
            return (
                elements
                if names.typeof == kinds.NILSXP
                else dict(zip(names, elements, strict=True))
            )
        return _Held(value, self._lock)


class _Held:
    """An R environment, released under R's lock whichever thread drops it."""

    def __init__(self, environment: Any, lock: Any) -> None:
        self.environment, self._lock = environment, lock

    def __del__(self) -> None:
        with self._lock:
            del self.environment
