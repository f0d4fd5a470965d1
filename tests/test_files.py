import os

import pytest

from maunder.files import replacing


def test_writing_to_a_link_replaces_the_file_that_it_names(tmp_path):
    (real := tmp_path / "real.csv").write_text("old")
    (link := tmp_path / "link.csv").symlink_to(real)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert link.is_symlink()
    assert real.read_text() == "new"


def test_only_an_ordinary_file_is_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(FileExistsError, match="not an ordinary file"), replacing(pipe):
        pass
    assert pipe.is_fifo()
