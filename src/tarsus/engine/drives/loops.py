"""Cascaded position, velocity and current loops, each sampled at its own rate.

Every tick within the kick is simulated, with the rotor's speed changing evenly. That change is what the
step is about to find, so each quantity carries its derivative by it, and the motor's impulse comes out as
a straight line like any other. The loops thus keep their true rates and lags at any length of step.
Four drives run side by side, in the processor's lanes.
"""

import math

from tarsus.engine.drives.lines import clip, value_at
from tarsus.engine.drives.tables import POSITION, TORQUE, VOLTAGE, Drive, DriveState, DriveWork, Dual
from tarsus.engine.groups import Group, group
from tarsus.engine.jit import inline, kernel
from tarsus.engine.lanes import Lanes, Mask, lanes, where
from tarsus.engine.model_tables import Model
from tarsus.engine.state_tables import State
from tarsus.engine.work_tables import Work

Duals = tuple[Lanes, Lanes]
Span = tuple[float, Lanes, Lanes]  # its share of the kick, and the current's decay: at its end, and the mean

_SAME_TIME = 1e-6  # of a kick
_POOR_GUESS = 0.1  # of the torque limit
_NO_INDUCTANCE = 1e-30


@inline
def _mix(a: Duals, b: Duals, factor: Lanes) -> Duals:
    """a + factor b"""
    return (a[0] + factor * b[0], a[1] + factor * b[1])


@inline
def _less(a: Duals, b: Duals) -> Duals:
    return (a[0] - b[0], a[1] - b[1])


@inline
def _fixed(value: Lanes) -> Duals:
    return (value, lanes((0.0, 0.0, 0.0, 0.0)))


@inline
def _limited(a: Duals, limit: Lanes) -> Duals:
    below = where(a[0] > limit, limit, a[0])
    return (where(below < -limit, -limit, below), where(abs(a[0]) <= limit, a[1], 0.0))


@inline
def _winds_up(command: Duals, limit: Lanes, error: Duals) -> Mask:
    """An integral rests while the command is at its limit and the error would push it further."""
    return (abs(command[0]) >= limit) & (command[0] * error[0] > 0.0)


@kernel
def run_loops(model: Model, state: State, work: Work, first: int, end: int) -> None:
    """Simulate the kick for `speed_guess`, for up to four drives whose loops tick alike."""
    drive, memory, here = (
        group(model.drives, first, end),
        group(state.drives, first, end),
        group(work.drives, first, end),
    )
    lead, kick = model.drives[first], state.clock[0].kick
    k, guess, speed_before, max_voltage = (
        drive.torque_constant,
        here.speed_guess,
        memory.speed,
        drive.max_voltage,
    )
    conductance, period, zero = 1.0 / here.resistance, lead.period / kick, lanes((0.0, 0.0, 0.0, 0.0))
    current, voltage, voltage_integral = (
        _fixed(memory.current),
        _fixed(memory.voltage_command),
        _fixed(memory.voltage_integral),
    )
    speed_command, integral, current_command = (
        _fixed(memory.speed_command),
        _fixed(memory.torque_integral),
        _fixed(memory.current_command),
    )
    mean_current, mean_voltage, power, square, share = _fixed(zero), zero, zero, zero, 0.0
    (to_position, to_velocity), wait = state.drives[first].countdowns, state.drives[first].next_tick / kick
    ticks_at_once, inductance = wait <= _SAME_TIME, drive.inductance
    lags = kick * here.resistance / where(inductance > 0.0, inductance, _NO_INDUCTANCE)
    opening, whole, rest, count = _spans(lags, period if ticks_at_once else wait, period)
    current_gain, current_integral_gain, feedforward = (
        drive.current_gain,
        drive.current_integral_gain,
        here.feedforward,
    )
    gains = (drive.kd, drive.velocity_integral_gain, drive.max_torque, max_voltage, 1.0 / k)
    for number in range(count):
        if number > 0 or ticks_at_once:
            speed = (speed_before + share * guess, zero + share)
            if to_position == 0:
                speed_command = _position_loop(
                    drive, memory, here, lead.mode, share, model.settings[0].dt, kick
                )
                to_position = lead.position_ticks
            if to_velocity == 0:
                lag = _fixed(zero) if lead.mode == TORQUE else _less(speed_command, speed)
                integral, current_command = _velocity_loop(gains, feedforward, integral, lag, voltage)
                to_velocity = lead.velocity_ticks
            error = _less(current_command, current)
            voltage = _mix(_mix(voltage_integral, speed, k), error, current_gain)
            voltage = _limited(_fixed(feedforward) if lead.mode == VOLTAGE else voltage, max_voltage)
            voltage_integral = _mix(
                voltage_integral,
                error,
                where(_winds_up(voltage, max_voltage, error), 0.0, current_integral_gain),
            )
            to_position, to_velocity = to_position - 1, to_velocity - 1

        span, decay, mean_decay = opening if number == 0 else whole if number < count - 1 else rest
        middle = share + 0.5 * span
        settled = (
            conductance * (voltage[0] - k * (speed_before + middle * guess)),
            conductance * (voltage[1] - k * middle),
        )
        fading = _less(current, settled)
        mean, current = _mix(settled, fading, mean_decay), _mix(settled, fading, decay)
        mean_current, mean_voltage = _mix(mean_current, mean, zero + span), mean_voltage + voltage[0] * span
        power = power + span * voltage[0] * mean[0]
        square = square + span * (
            mean[0] * mean[0] + fading[0] * fading[0] * mean_decay * (0.5 + 0.5 * decay - mean_decay)
        )
        share += span

    slope, least = (
        -kick * k * mean_current[1],
        -0.5 * drive.inertia,
    )  # an unstable loop must not undo the mass
    slope = where(slope < least, least, slope)
    here.wanted = (kick * k * mean_current[0] + slope * guess, slope)
    here.next_outer, here.next_current = (speed_command, integral, current_command), current
    here.next_voltage_integral, here.next_voltage_command = voltage_integral, voltage
    here.means = (mean_current[0], mean_voltage, power, square)
    next_tick = (wait + (count if ticks_at_once else count - 1) * period - 1.0) * kick
    for index in range(first, end):
        work.drives[index].next_tick, work.drives[index].next_countdowns = (
            next_tick,
            (to_position, to_velocity),
        )


@inline
def _spans(lags: Lanes, until: float, period: float) -> tuple[Span, Span, Span, int]:
    """The ticks cut the kick into spans: the first, the whole ones and the last, and how many in all.

    `until` is when the first would end, and `lags` is the kick over the winding's time constant.
    """
    first = whole = rest = _span(lags, min(until, 1.0))
    more = max(0, math.ceil((1.0 - until - _SAME_TIME) / period))
    if more > 1 and abs(period - until) > _SAME_TIME * period:
        whole = _span(lags, period)
    left = 1.0 - until - (more - 1) * period
    if more > 0 and abs(left - until) > _SAME_TIME * period:
        rest = _span(lags, left)
    return first, whole, rest, more + 1


@inline
def _span(lags: Lanes, share: float) -> Span:
    falls = lags * -share
    lost = lanes((math.expm1(falls[0]), math.expm1(falls[1]), math.expm1(falls[2]), math.expm1(falls[3])))
    return share, 1.0 + lost, lost / falls


@inline
def _velocity_loop(
    gains: tuple[Lanes, Lanes, Lanes, Lanes, Lanes],
    feedforward: Lanes,
    integral: Duals,
    error: Duals,
    voltage: Duals,
) -> tuple[Duals, Duals]:
    """Gives its new integral, and the current that it commands."""
    kd, integral_gain, max_torque, max_voltage, per_torque = gains
    torque = _limited(_mix((feedforward + integral[0], integral[1]), error, kd), max_torque)
    rests = _winds_up(torque, max_torque, error) | _winds_up(voltage, max_voltage, error)
    return _mix(integral, error, where(rests, 0.0, integral_gain)), (
        torque[0] * per_torque,
        torque[1] * per_torque,
    )


@inline
def _position_loop(
    drive: Group, memory: Group, here: Group, mode: int, share: float, dt: float, kick: float
) -> Duals:
    command = _fixed(here.target_speed)
    if mode == POSITION:
        start = 0.5 * dt - kick  # of the kick, from the clock's time
        time = start + share * kick
        turned = time * (0.5 * time - start) / kick  # per change of speed
        error = here.target - memory.angle + time * (command[0] - memory.speed) - turned * here.speed_guess
        command = _mix(command, (error, command[1] - turned), drive.position_gain)
    return _limited(command, drive.max_speed)


@inline
def guess_was_poor(drive: Drive, here: DriveWork) -> bool:
    """Whether the loops might have met their limits at other ticks than they did."""
    most = min(drive.max_torque, drive.torque_constant * drive.max_voltage / here.resistance)
    return drive.kd * abs(here.change - here.speed_guess) > _POOR_GUESS * most


@inline
def accept_loops(drive: Drive, memory: DriveState, here: DriveWork, kick: float) -> tuple[float, float]:
    """Take the loops' new state. Returns the energy that the supply gave, and the part lost in the copper."""
    error, k = here.change - here.speed_guess, drive.torque_constant
    mean_current, mean_voltage, power, square = here.means
    memory.next_tick, memory.countdowns = here.next_tick, here.next_countdowns
    memory.current = _corrected(here.next_current, error)
    memory.speed_command = _corrected(here.next_outer[0], error)
    memory.torque_integral = _corrected(here.next_outer[1], error)
    memory.current_command = clip(_corrected(here.next_outer[2], error), drive.max_torque / k)
    memory.voltage_integral = _corrected(here.next_voltage_integral, error)
    memory.voltage_command = clip(_corrected(here.next_voltage_command, error), drive.max_voltage)
    # The winding's equation says what the guess's error changes in the means.
    here.current = value_at(here.wanted, here.change) / (kick * k)
    more = here.current - mean_current
    more_voltage = here.resistance * more + (0.5 * k + drive.inductance * here.next_current[1] / kick) * error
    here.voltage = clip(mean_voltage + more_voltage, drive.max_voltage)
    supplied = power + mean_voltage * more + more_voltage * here.current
    return kick * supplied, kick * here.resistance * (square + more * (mean_current + here.current))


@inline
def _corrected(a: Dual, error: float) -> float:
    return a[0] + a[1] * error
