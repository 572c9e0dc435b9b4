"""Shows runs and studies: as figures for a terminal, as HTML pages, in 3D and as videos.

`signals` and `footing` derive numbers, and `digest` condenses them. The `*cards`, `sole_pressure`, `figures`
and `animation` lay them out, and `report` joins those with the template and the scripts in `web/`. Each study
has a `*_page`, and `*_tables` that the terminal shares. The names below are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tarsus.view.report import report_on, write_report
    from tarsus.view.summary import summarize

__all__ = ["report_on", "summarize", "write_report"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'tarsus.view' has no attribute '{name}'")
    return getattr(
        import_module("tarsus.view.summary" if name == "summarize" else "tarsus.view.report"), name
    )
