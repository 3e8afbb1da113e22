import os

import pytest

import causaldecide as cd
from causaldecide.core.files import replacing


def test_an_interrupted_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "new") as stream:
        stream.write(b"half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with replacing(link) as stream:
        stream.write(b"new")
    assert link.is_symlink() and real.read_bytes() == b"new"
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("name", "cause"), [(".", "a folder"), ("pipe", "a device"), ("no/file", "does not exist")]
)
def test_only_a_file_can_be_written(tmp_path, name, cause):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(cd.InputError, match=cause), replacing(tmp_path / name):
        pass
