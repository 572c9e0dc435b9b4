"""Says what no reader has asked for."""

from collections import defaultdict

from tarsus.formats.mjcf.nodes import Node

_UNSUPPORTED = "These are not supported, and were left out"
_TUNING = "These tune MuJoCo's own solver and compiler, and have no effect"
_LOOKS = "These are only for MuJoCo's viewer or for other programs, and were left out"

_LOOKS_TAGS = {
    "visual",
    "statistic",
    "light",
    "camera",
    "texture",
    "skin",
    "material",
    "layer",
    "site",
    "custom",
}
_LOOKS_KEYS = {
    "rgba",
    "material",
    "group",
    "width",
    "user",
    "texcoord",
    "normal",
    "smoothnormal",
    "texturedir",
}
_TUNING_TAGS = {"size", "compiler", "lengthrange"}
_TUNING_KEYS = {"margin", "gap", "integrator", "solver", "cone", "jacobian", "impratio", "maxhullvert"}
_TUNING_KEYS |= {"torquescale", "energy", "warmstart", "multiccd", "nativeccd", "eulerdamp", "island"}
_MAX_PLACES = 3


def note_leftovers(root: Node) -> None:
    lines: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for node, key in root.unread():
        lines[node.tag, key][node.line] = None
    for heading in (_UNSUPPORTED, _TUNING, _LOOKS):
        for (tag, key), places in lines.items():
            if _heading(tag, key) == heading:
                more = f" and {len(places) - _MAX_PLACES} more" if len(places) > _MAX_PLACES else ""
                what = f"<{tag} {key}>" if key else f"<{tag}>"
                root.findings.add(heading, f"{what} ({', '.join(list(places)[:_MAX_PLACES])}{more})")


def _heading(tag: str, key: str) -> str:
    if tag in _LOOKS_TAGS or key in _LOOKS_KEYS:
        return _LOOKS
    is_tuning = key.startswith(("solref", "solimp", "solmix")) or key.endswith(("iterations", "tolerance"))
    return _TUNING if is_tuning or tag in _TUNING_TAGS or key in _TUNING_KEYS else _UNSUPPORTED
