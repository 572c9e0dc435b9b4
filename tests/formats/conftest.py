import shutil
from pathlib import Path

import pytest

from tarsus import TarsusError


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    for variable in ("ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def samples(tmp_path):
    """A copy of the sample files."""
    return shutil.copytree(Path(__file__).parent / "samples", tmp_path / "samples")


@pytest.fixture
def edited(samples):
    """Replaces a text in a sample file, and gives its path."""

    def edit(name, old, new):
        text = (samples / name).read_text(encoding="utf-8")
        assert old in text
        (samples / name).write_text(text.replace(old, new, 1), encoding="utf-8")
        return samples / name

    return edit


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def refusal():
    """The text of the error that a call raises."""

    def refusal(function, *arguments):
        with pytest.raises(TarsusError) as caught:
            function(*arguments)
        return str(caught.value)

    return refusal
