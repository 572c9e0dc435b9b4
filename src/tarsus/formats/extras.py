"""The packages that only some commands need."""

from importlib.util import find_spec
from pathlib import Path

from tarsus.errors import TarsusError


def require_extra(package: str, extra: str, purpose: str) -> None:
    """`extra` is the project's group of dependencies that has the package."""
    if find_spec(package) is None:
        project = Path(__file__).parents[3]
        wanted = f'-e "{project}[{extra}]"' if (project / "pyproject.toml").is_file() else package
        raise TarsusError(f"{purpose} needs the package {package}. Install it: pip install {wanted}")
