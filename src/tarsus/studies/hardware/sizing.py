"""Drive sizing: whether each drive is large enough for a run, and how much energy the run took."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from tarsus.analysis.falls import can_tell_falls
from tarsus.analysis.impacts import Impact, largest_impact
from tarsus.errors import TarsusError
from tarsus.model.drives.drive import Drive
from tarsus.model.parts.controllers import Jump, Stand
from tarsus.model.resolve.catalogue.estimates import catalogue_parts, hardware_in_use
from tarsus.model.resolve.drives import resolve_drives
from tarsus.model.resolve.linkage_geometry import transmissions
from tarsus.model.resolve.placing import real_robots
from tarsus.model.robot.description import Joint
from tarsus.recording.recording import Recording, row_count
from tarsus.simulation.convergence import unconverged_cure, unconverged_text
from tarsus.studies.hardware.battery_duty import size_battery
from tarsus.studies.hardware.drive_margins import (
    VERDICTS,
    Margin,
    ceilings,
    margins,
    output_slides,
    with_impact,
)
from tarsus.studies.hardware.duty import Duty, read_duty
from tarsus.studies.hardware.energy import energy_account
from tarsus.studies.hardware.heating import Heating
from tarsus.studies.hardware.provenance import friction_fits
from tarsus.studies.hardware.sizing_window import Window, window_of

_TWO_MASSES = "Give the winding motor_time_constant, and neither time_constant nor thermal_resistance."


@dataclass(frozen=True)
class SizedDrive:
    """One drive with its duty and margins."""

    joint: Joint
    drive: Drive  # as it was simulated
    duty: Duty
    margins: list[Margin]  # the worst first
    impact: Impact | None  # the largest rigid impact; the duty's statistics leave impacts out

    @property
    def lowest_supply(self) -> float | None:
        """The battery's lowest voltage [V], or None without a battery."""
        return self.duty.statistic("supply_voltage", "lowest")


@dataclass(frozen=True)
class Sizing:
    """The `result` of `size`, with the objects behind it, from which pages are drawn."""

    recording: Recording
    windows: dict[str, Window]  # by robot
    drives: dict[str, dict[str, SizedDrive]]  # by robot and joint
    result: dict[str, Any]


def study_sizes(
    recording: Recording, start: float | str | None = None, end: float | str | None = None
) -> Sizing:
    """Size one run between two times, as `tarsus.size` describes."""
    if row_count(recording) < 2:
        raise TarsusError("The recording has fewer than two rows. Run the scene for longer.")
    windows = {robot: window_of(recording, robot, start, end) for robot in real_robots(recording.scene)}
    drives = {robot: dict(_sized_drives(window.rows, robot)) for robot, window in windows.items()}
    _require_duty([sized for robot in drives.values() for sized in robot.values()])
    longest = max(windows.values(), key=lambda window: window.end)
    result = {
        "start": longest.start,
        "end": longest.end,
        "duration": longest.duration,
        "fidelity": recording.scene.fidelity,
        "stopped": recording.stopped,
        "unconverged_steps": longest.rows.unconverged_steps,
        "robots": {robot: _robot(windows[robot], robot, sized) for robot, sized in drives.items()},
        "notes": list(_notes(longest.rows, drives, longest.duration)),
    }
    return Sizing(recording, windows, drives, result)


def _sized_drives(recording: Recording, robot: str) -> Iterator[tuple[str, SizedDrive]]:
    scene = recording.scene
    is_prescribed = scene.fidelity == "type1"
    linked = transmissions(scene, robot)
    for name, described in resolve_drives(scene, robot).items():
        joint = scene.robots[robot].model.joint[name]
        drive = Drive(servo=described.servo) if is_prescribed else described
        limits = (
            {} if is_prescribed else ceilings(joint, drive, linked[name].scale if name in linked else 1.0)
        )
        duty = read_duty(recording, f"{robot}/joints/{name}", drive, limits)
        load = "gear_torque" if drive.has_hardware else "torque"
        impact = largest_impact(recording, [f"{robot}/joints/{name}/{load}"])
        yield name, SizedDrive(joint, drive, duty, with_impact(margins(joint, drive, duty), impact), impact)


def _require_duty(drives: list[SizedDrive]) -> None:
    if not drives:
        raise TarsusError(
            "No joint of this run has a drive, so there is nothing to size. Add some under drives."
        )
    if not any(sized.duty.stats for sized in drives):
        message = "This recording holds none of the drives' channels."
        raise TarsusError(f'{message} Run again with "*/joints/*" and "*/energy/*" in record.channels.')


def _robot(window: Window, robot: str, drives: dict[str, SizedDrive]) -> dict[str, Any]:
    recording, duration = window.rows, window.duration
    described = {name: sized.drive for name, sized in drives.items()}
    rated = [name for name, sized in drives.items() if sized.margins]
    worst = max(rated, key=lambda name: drives[name].margins[0].severity, default=None)
    is_valid = not recording.unconverged_steps
    results = {name: _drive(sized, duration, is_valid) for name, sized in drives.items()}
    battery = size_battery(recording, robot, duration, all(drive.motor for drive in described.values()))
    verdicts = [results[worst]["verdict"] if worst else "unrated"]
    if battery and (worst or battery["verdict"] != "ok"):  # a good battery does not make unrated drives ok
        verdicts.append(battery["verdict"])
    return {
        "verdict": max(verdicts, key=VERDICTS.index),
        "worst_drive": worst,
        "fell_at": window.fell_at,
        "stops_at_fall": window.stops_at_fall,
        "start": window.start,
        "end": window.end,
        "drives": results,
        "battery": battery,
        "energy": energy_account(recording, robot, [sized.duty for sized in drives.values()], duration),
        "hardware": hardware_in_use(recording.scene.robots[robot]),
        "catalogue": catalogue_parts(described),
        "friction_fits": friction_fits(described),
    }


def _drive(sized: SizedDrive, duration: float, is_valid: bool) -> dict[str, Any]:
    statistic, worst = sized.duty.statistic, next(iter(sized.margins), None)
    supply = statistic("supply", "mean")
    return {
        "verdict": "unrated" if worst is None else worst.verdict if is_valid else "unconverged",
        "binding_limit": worst and worst.name,
        "usage": worst and worst.usage,
        "impact": sized.impact and asdict(sized.impact),
        "saturation": statistic("saturation", "mean"),
        "energy": supply and supply * duration,
        "joint": {
            "slides": sized.joint.type == "prismatic",
            "peak_torque": statistic("torque", "peak"),
            "rms_torque": statistic("torque", "rms"),
            "peak_speed": statistic("velocity", "peak"),
            "rms_speed": statistic("velocity", "rms"),
            "peak_power": statistic("power", "peak"),
            "mean_positive_power": statistic("positive_power", "mean"),
        },
        "motor": sized.drive.motor and _motor(sized),
        "gear": sized.drive.gear
        and {"peak_torque": statistic("gear_torque", "peak"), "average_torque": sized.duty.average_load},
        "margins": [asdict(margin) for margin in sized.margins],
    }


def _motor(sized: SizedDrive) -> dict[str, Any]:
    statistic = sized.duty.statistic
    heating = Heating.of(sized.drive.motor, sized.duty)
    return {
        "peak_current": statistic("current", "peak"),
        "rms_current": statistic("current", "rms"),
        "peak_torque": statistic("motor_torque", "peak"),
        "rms_torque": statistic("motor_torque", "rms"),
        "peak_speed": statistic("motor_velocity", "peak"),
        "peak_voltage": statistic("voltage", "peak"),
        "peak_power": statistic("supply", "highest"),
        "temperature": heating and statistic("temperature", "highest"),
        "housing_temperature": statistic("housing_temperature", "highest"),
        "steady_temperature": heating and heating.steady,
        "runs_away": heating is not None and heating.steady is None,
        "endurance": heating and heating.endurance,
    }


def _notes(recording: Recording, drives: dict[str, dict[str, SizedDrive]], duration: float) -> Iterator[str]:
    scene, every = recording.scene, [sized for robot in drives.values() for sized in robot.values()]
    if count := recording.unconverged_steps:
        yield f"{unconverged_text(count)} So no drive has a verdict. {unconverged_cure(scene)}"
    if scene.fidelity == "type1":
        yield "In type1 the joints follow their targets exactly: these are their needs, without any hardware."
        if any(isinstance(scene.robots[robot].controller, Jump | Stand) for robot in drives):
            yield (
                "In type1 the legs cannot give way at a touchdown, so a landing's peaks are far too high. "
                "Size a jump or a drop in type2, with servos that have no motor."
            )
    elif any(sized.drive.motor is None for sized in every):
        yield "A drive without a motor is ideal: its energy is its work, without a winding's losses."
    if scene.step and duration / (row_count(recording) - 1) > 1.5 * scene.step:
        kept = any(name.endswith("/peak_torque") for name in recording)
        missed = "peaks of voltage, joint speed and power" if kept else "peaks"
        yield f"Not every step was recorded, so {missed} between the rows are missed."
    if struck := [sized for sized in every if sized.impact]:
        yield _impact_note(struck, scene.fidelity == "type1")
    if unknown := [robot for robot in drives if not can_tell_falls(recording, robot)]:
        yield f"The root link's pose of {', '.join(unknown)} was not recorded, so a fall would go unnoticed."
    if partial := sum(not _is_complete(sized) for sized in every):
        yield f"Channels of {partial} of the drives were not recorded, so some limits are not checked."
    if cold := sum(bool(sized.drive.motor and not sized.drive.motor.winding) for sized in every):
        yield f"No winding is described for {cold} of the motors, so their temperature is not known."
    windings = [sized.drive.motor.winding for sized in every if sized.drive.motor]
    if lumped := sum(len(one.masses) == 1 and bool(one.winding_time_constant) for one in windings if one):
        yield f"{lumped} of the motors lack the housing's thermal mass, and heat too fast. {_TWO_MASSES}"
    for robot in drives:
        if scene.robots[robot].battery and f"{robot}/battery/surplus_power" not in recording:
            yield f'The battery of {robot} is not checked. Run again with "*/battery/*" in record.channels.'
    gears = [sized.drive.gear for sized in every if sized.drive.gear and not sized.drive.actuator]
    if unrated := sum(not (gear.rated_torque or gear.peak_torque) for gear in gears):
        yield f"No torque rating is given for {unrated} of the gears, so their load is not checked."


def _impact_note(struck: list[SizedDrive], is_prescribed: bool) -> str:
    impacts = {sized.joint.name: sized.impact for sized in struck if sized.impact}
    name = max(impacts, key=lambda name: impacts[name].impulse)
    slides = any(sized.joint.name == name and output_slides(sized.joint, sized.drive) for sized in struck)
    cure = "Size a run of type2 or above, with pads" if is_prescribed else "Add pads, or the gears' stiffness"
    return (
        f"Rigid impacts reached {len(struck)} of the drives. The largest was {impacts[name].impulse:.3g} "
        f"{'N s' if slides else 'N m s'} at {name}, at {impacts[name].time:.4g} s. They have no finite "
        f"torque, and the peaks leave them out. {cure} to find it."
    )


def _is_complete(sized: SizedDrive) -> bool:
    """Return whether all the channels that the drive's limits need were recorded."""
    needed = {"torque", "velocity"}
    needed |= {"motor_velocity", "gear_torque"} if sized.drive.has_hardware else set()
    needed |= {"current", "voltage", "temperature"} if sized.drive.motor else set()
    return sized.duty.stats.keys() >= needed
