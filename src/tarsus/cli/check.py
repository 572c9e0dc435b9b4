"""`tarsus check`"""

from typing import Annotated, Any

import typer

from tarsus.cli import options
from tarsus.cli.check_log import check_log
from tarsus.cli.console import counted, print_fields, print_json
from tarsus.cli.hardware import error_lines
from tarsus.errors import TarsusError
from tarsus.user_paths import user_path

_ABOUT_SCENE = "A scene, URDF, xacro or MJCF file, a bundled example's name, or a measured log."


def check(
    scene: Annotated[str, typer.Argument(metavar="SCENE", help=_ABOUT_SCENE)],
    fidelity: options.Fidelity = None,
    settings: options.Settings = None,
    pairs: options.ColumnMap = None,
    json: options.Json = False,
) -> None:
    """List what a scene, a robot or a log contains, and warn of likely mistakes.

    The exit code is 0 if it can be used.
    """
    from tarsus.formats.logs import is_log

    if is_log(user_path(scene)):
        options.warn_of_unused(f"{scene} is a log, not a scene", fidelity=fidelity, set=settings)
        check_log(scene, pairs or [], json)
        return
    if pairs:
        raise TarsusError(f"This option is for a log, but {scene} is not a log. Leave it out.", "--map")

    from tarsus.simulation.scene_tools.check import checked
    from tarsus.simulation.simulator import Simulator

    found = checked(lambda: Simulator(options.load_scene(scene, settings, fidelity=fidelity)))
    result: dict[str, Any] = {"file": scene} | found
    if json:
        print_json(result)
        return
    detail = result["fidelity"] or "as described"
    print(f"{scene}: {result['duration']:g} s in steps of {result['step']:g} s, {detail}")
    if water := result.get("water"):
        tension = f"{1000 * water['surface_tension']:g} mN/m"
        print(f"water up to z = {water['level']:g} m: {water['density']:g} kg/m³, {tension}")
    if air := result.get("air"):
        print(f"air: {air['density']:g} kg/m³")
    for key, describe in (("terrain", _terrain), ("objects", _object)):
        if key in result:
            print(key)
            print_fields((name, describe(entry)) for name, entry in result[key].items())
    if "sensors" in result:
        print(f"fixed sensors: {', '.join(result['sensors'])}")
    for name, robot in result["robots"].items():
        print(name if robot["model"] in (name, "") else f"{name} ({robot['model']})")
        print_fields(_fields(robot))
    if within := result.get("intervals"):
        print(f"{counted(len(within['values']), 'fitted value')} with intervals, for margins and randomize")
        print_fields([("changed since the fit", ", ".join(within["left_out"]))] * bool(within["left_out"]))
    if "excluded_pairs" in result:
        print("between robots and objects")
        print_fields(_excluded(result["excluded_pairs"]))
    for warning in result["warnings"]:
        print(f"warning: {warning}")
    print("It can run.")


def _terrain(part: dict[str, Any]) -> str:
    spans = (
        f"{axis} {low:.4g} to {high:.4g}"
        for axis, low, high in zip("xyz", part["low"], part["high"], strict=True)
    )
    triangles = f", {part['triangles']:,} triangles" if part["triangles"] else ""
    return f"{part['type'].replace('_', ' ')} of {part['material']}{triangles}; {', '.join(spans)} m"


def _object(loose: dict[str, Any]) -> str:
    copies = f"{loose['count']} × " if loose["count"] > 1 else ""
    return f"{copies}{loose['type']} of {loose['material']}, {loose['mass']:.4g} kg"


def _fields(robot: dict[str, Any]) -> list[tuple[str, str]]:
    sizes = robot["degrees_of_freedom"]
    return [
        ("body", f"{robot['mass']:.4g} kg, {counted(robot['links'], 'link')}, {robot['base']} base"),
        ("joints", _tally(robot["joints"])),
        ("drives", _tally(robot["drives"])),
        *_hardware(robot),
        ("contact", _tally(robot["contact"])),
        *_self_collision(robot),
        ("friction", "; ".join(f"{pair}: {law}" for pair, law in robot["friction_laws"].items()) or "none"),
        ("sensors", ", ".join(robot["sensors"]) or "none"),
        ("controller", robot["controller"] or "none"),
        *(_policy(robot["policy"]) if "policy" in robot else ()),
        (
            "degrees of freedom",
            ", ".join(f"{count} {kind.replace('_', '-')}" for kind, count in sizes.items()),
        ),
        *(("note", note) for note in robot["notes"]),
    ]


def _hardware(robot: dict[str, Any]) -> list[tuple[str, str]]:
    """The bundled hardware and the catalogue's parts in use, with the figures that are estimates."""
    lines, estimates = [], [(part["name"], part["estimated"]) for part in robot["catalogue"]]
    if hardware := robot["hardware"]:
        lines.append(("hardware", f"{hardware['title']}; see `tarsus hardware {hardware['name']}`"))
        if others := hardware["other_joints"]:
            lines.append(("", f"it has no drives for {', '.join(others)}"))
        if logs := hardware["logs"]:
            lines += [("" if at else "measured", line) for at, line in enumerate(error_lines(logs))]
        estimates += hardware["estimated"].items()
    if parts := [f"{len(part['joints'])} × {part['name']}" for part in robot["catalogue"]]:
        lines.append(("catalogue", ", ".join(parts)))
    return lines + [("estimated", f"{name}: {', '.join(keys)}") for name, keys in estimates if keys]


def _policy(policy: dict[str, Any]) -> list[tuple[str, str]]:
    terms = ", ".join(f"{name} {size}" for name, size in policy["observations"].items())
    ticks = f"{policy['history']} ticks of " * (policy["history"] > 1)
    memory = f", with {counted(policy['memory'], 'value')} of memory" * bool(policy["memory"])
    return [
        ("network", f"{policy['file']} (SHA-256 {policy['sha256'][:12]}) at {policy['rate']:g} Hz{memory}"),
        ("observations", f"{ticks}{sum(policy['observations'].values())}: {terms}"),
        ("actions", f"{len(policy['joints'])}: {', '.join(policy['joints'])}"),
    ]


def _self_collision(robot: dict[str, Any]) -> list[tuple[str, str]]:
    if robot["self_collision"]:
        return [("self-collision", "on"), *_excluded(robot["excluded_pairs"])]
    off = "off: its links pass through each other. `self_collision: true` turns it on."
    return [("self-collision", off)] if robot["joints"].keys() - {"fixed"} else []


def _excluded(entries: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """The pairs that do not collide, as lines that are grouped under each reason."""
    pairs: dict[str, list[str]] = {}
    for entry in entries:
        pairs.setdefault(entry["reason"], []).append(" and ".join(entry["pair"]))
    lines = []
    for reason, names in pairs.items():
        lines += [("no collision", f"{reason}:"), *(("", f"  {name}") for name in names)]
    return lines


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in counts.items() if count) or "none"
