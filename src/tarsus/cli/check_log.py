"""`tarsus check LOG`"""

import textwrap
from typing import Any

from tarsus.cli.console import counted, print_json


def check_log(path: str, pairs: list[str], json: bool) -> None:
    from tarsus.formats.logs import log_contents, parse_mapping

    contents = log_contents(path, parse_mapping(pairs))
    if json:
        print_json(contents)
        return
    print(f"{path}: {contents['format']}")
    for title, clock in contents["clocks"].items():
        print(f"{title}: {_sampling(clock)}")
        names = (f"{name}[{unit}]" if unit else name for name, unit in clock["columns"].items())
        for line in textwrap.wrap(", ".join(names), 108, break_long_words=False, break_on_hyphens=False):
            print(f"  {line}")
    for warning in contents["warnings"]:
        print(f"warning: {warning}")


def _sampling(clock: dict[str, Any]) -> str:
    text = f"{counted(clock['rows'], 'row')} over {clock['duration']:.6g} s from {clock['start']:.15g} s"
    if clock["step"]:
        text += f", mostly at {1 / clock['step']:.4g} Hz"
    if clock["gaps"]:
        start, end = max(clock["gaps"], key=lambda gap: gap[1] - gap[0])
        longest = f"the longest lasts {end - start:.4g} s and begins {start - clock['start']:.6g} s in"
        text += f"; {counted(len(clock['gaps']), 'gap')}, {longest}"
    return text
