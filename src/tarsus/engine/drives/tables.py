"""The constants, the state and the workspace of a drive."""

from tarsus.engine.rows import Row
from tarsus.engine.vectors import Vec3

Line = tuple[float, float]  # an impulse as: line[0] − line[1] × a change of speed over the kick
Dual = tuple[float, float]  # a value, and its derivative by the rotor's change of speed
Outer = tuple[Dual, Dual, Dual]  # the speed command, the velocity loop's integral, the current command

# Drive.mode
POSITION, VELOCITY, TORQUE, VOLTAGE = range(4)
# DriveState.limit, with the sign of the torque
UNLIMITED, CURRENT_LIMIT, VOLTAGE_LIMIT = range(3)


class Drive(Row):
    # Linkage
    body: int
    partner: int  # the second body that it moves, or its own if there is none
    pair: int  # that body's drive, or −1
    is_screw: bool
    factors: tuple[float, float]  # of its own joint and the partner; for a screw, 1 if it spans that joint
    base_body: int
    screw_base: Vec3
    tip_body: int
    screw_tip: Vec3
    turn_per_length: float
    zero_length: float  # with both joints at zero
    # Control
    mode: int
    kp: float
    kd: float
    max_torque: float  # from the current's limit or the servo's
    has_loops: bool
    ends_group: int  # of so many drives whose loops tick alike, or 0
    period: float  # of the current loop
    position_ticks: int  # of the current loop, for each tick of this one
    velocity_ticks: int
    position_gain: float
    max_speed: float
    velocity_integral_gain: float  # per tick
    current_gain: float
    current_integral_gain: float
    # Motor
    has_motor: bool
    resistance: float  # at 0 °C
    resistance_rise: float  # per kelvin
    inductance: float
    torque_constant: float
    max_voltage: float
    heating: float  # kelvin per joule
    cooling: float  # watts per kelvin
    ambient: float
    # Gear
    ratio: float
    inertia: float
    has_friction: bool
    coulomb: float
    breakaway: float
    stribeck_speed: float
    load: float
    viscous: float
    load_viscous: float
    holding_inertia: float  # stands for an infinite one while the gear sticks
    is_elastic: bool
    knots: Vec3  # the twists at which the stiffness rises; the first is half the backlash
    rises: Vec3
    damping: float
    column: int


class DriveState(Row):
    angle: float  # of the rotor, at the clock's time
    start_twist: float  # by which that angle leads the output's at time 0
    speed: float  # of the rotor, half a step later
    output_speed: float
    factors: tuple[float, float]
    acceleration: float  # of the rotor, over the last kick
    limit: int
    direction: float  # ±1 while the gear slides, 0 while it sticks
    load_sign: float
    load_torque: float
    friction_torque: float
    current: float  # at the clock's time; with loops, half a step later
    temperature: float
    # The loops
    next_tick: float  # of the current loop, from the end of the kick
    countdowns: tuple[int, int]  # its ticks before the position and the velocity loop's next
    speed_command: float
    torque_integral: float
    current_command: float
    voltage_integral: float
    voltage_command: float


class DriveWork(Row):
    factors: tuple[float, float]
    output_angle: float
    drift: float  # the change in the output's speed if the joints kept theirs
    target: float
    target_speed: float
    feedforward: float  # a torque, or in voltage mode a voltage
    resistance: float
    decay: float  # the share of a change in current that is still to come after a step
    mean_decay: float  # its mean over the step
    emf_share: float  # how much of the rotor's change of speed the current has felt by the clock's time
    moved_inertia: float  # by the rotor: its own, and behind a rigid gear the load's
    lighter_inertia: float  # of the two on either side of an elastic gear
    revisions: int
    starts: int  # how often its gear has started to slide in this step
    gain: float  # see `relaxation.py`
    wanted: Line  # of the motor, if no limit binds; by the rotor's change of speed
    idle: Line  # of the motor, at no voltage
    motor: Line
    viscous: Line
    rotor: Line  # what the rotor passes on
    spring: Line  # by the change in the twist's rate
    damper: Line
    twist_guess: float  # the change in that rate about which the spring is linearised
    output: Line  # by the output's change of speed
    # The loops at the end of the kick, and means over it, if the rotor's speed changes by `speed_guess`
    speed_guess: float
    next_tick: float
    next_countdowns: tuple[int, int]
    next_outer: Outer
    next_current: Dual
    next_voltage_integral: Dual
    next_voltage_command: Dual
    means: tuple[float, float, float, float]  # of I, U, U I and I²
    # The solution
    change: float  # of the rotor's speed
    output_change: float
    load_impulse: float
    current: float
    voltage: float
    elastic_energy: float
