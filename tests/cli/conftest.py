import shlex

import pytest

from causaldecide.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a line in an empty folder, and gives its status, its output and its errors."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as stopped:
            main(shlex.split(line))
        return stopped.value.code, *capsys.readouterr()

    return run
