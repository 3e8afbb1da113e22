import sys
import threading
from types import SimpleNamespace

from causaldecide.r_host import hosted
from causaldecide.r_host.conversion import Box


def test_only_the_main_thread_writes_to_the_console_and_nothing_is_lost(monkeypatch):
    written = []
    console = SimpleNamespace(write=lambda text: written.append((text, threading.get_ident())))
    monkeypatch.setattr(sys, "stderr", console)

    def work():
        worker = threading.Thread(target=lambda: sys.stderr.write("50%"))
        worker.start()
        worker.join()

    result = hosted.invoke(
        Box(SimpleNamespace(work=work)), "work", (), {"type": "dict", "items": [], "names": []}
    )
    assert "error" not in result and written == [("50%", threading.get_ident())]
