"""Gives each load that hardware is sized by a channel for its peak, and a rigid one another for impacts."""

from tarsus.engine.build_tree import Skeleton
from tarsus.engine.channels import PEAKS, UNRECORDED_PEAKS, Output
from tarsus.engine.draft import Draft, Entry
from tarsus.engine.model_tables import (
    FOLLOWER,
    OF_BATTERY,
    OF_BEAM,
    OF_GEAR,
    OF_JOINT,
    OF_LINK,
    OF_ROTOR,
    OF_WINDING,
    PASSIVE,
)


def add_peaks(draft: Draft, robot: str, skeleton: Skeleton) -> None:
    """After all the robot's other channels, and before its tree."""
    outputs = {output.name: output for output in draft.layout.outputs[draft.outputs_with_peaks :]}
    drives = {entry["column"]: (index, entry) for index, entry in enumerate(draft.drives)}
    for joint, bodies in skeleton.joints.items():
        prefix, body = f"{robot}/joints/{joint}", draft.bodies[bodies[0]]
        if gear := outputs.get(f"{prefix}/gear_torque"):
            index, drive = drives[outputs[f"{prefix}/motor_position"].column]
            _add(draft, gear, {"kind": OF_GEAR, "source": index, "is_rigid": not drive.get("is_elastic")})
            if current := outputs.get(f"{prefix}/current"):
                _add(draft, current, {"kind": OF_WINDING, "source": index})
                _add(draft, outputs[f"{prefix}/motor_velocity"], {"kind": OF_ROTOR, "source": index})
        if gear or body.get("drive", PASSIVE) != PASSIVE:
            entry = {"kind": OF_JOINT, "source": bodies[0], "is_rigid": body.get("drive") == FOLLOWER}
            _add(draft, outputs[f"{prefix}/torque"], entry)
    if current := outputs.get(f"{robot}/battery/current"):
        _add(draft, current, {"kind": OF_BATTERY, "source": len(draft.trees)})
    touching = {collider["link"] for collider in (*draft.shapes, *draft.anchored)}
    for link, mount in skeleton.mounts.items():
        if mount.link in touching:
            entry = {"kind": OF_LINK, "source": mount.link, "is_rigid": True}
            _add(draft, outputs[f"{robot}/links/{link}/contact_force"], entry)
    for name, output in outputs.items():
        if name.startswith(f"{robot}/beams/") and name.endswith(("/stress", "/compression")):
            _add(draft, output, {"kind": OF_BEAM, "source": output.column})
    draft.outputs_with_peaks = len(draft.layout.outputs)


def _add(draft: Draft, output: Output, entry: Entry) -> None:
    prefix, _, name = output.name.rpartition("/")
    fields = ((f"peak_{name}", output.unit, 1), ("impact_impulse", f"{output.unit} s", 1))
    has_impulse = bool(entry.get("is_rigid"))
    is_recorded = draft.layout.records(prefix, fields[: 1 + has_impulse])
    column = draft.layout.add(prefix, fields[: 1 + has_impulse], PEAKS if is_recorded else UNRECORDED_PEAKS)
    entry |= {"tree": len(draft.trees), "column": column, "impulse_column": column + has_impulse}
    draft.peaks.insert(draft.recorded_peaks if is_recorded else len(draft.peaks), entry)
    draft.recorded_peaks += is_recorded
