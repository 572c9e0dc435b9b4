# Fits the servo's motor, gear friction and delay to six synthetic logs: two weights, two gains.
scene: servo
parameters:
  torque_constant: {path: robots.robot.drives.shaft.motor.torque_constant, min: 0.1, max: 1}
  resistance: {path: robots.robot.drives.shaft.motor.resistance, min: 1, max: 10, scale: log}
  inertia: {path: robots.robot.drives.shaft.motor.inertia, min: 0.0003, max: 0.01, scale: log}
  coulomb: {path: robots.robot.drives.shaft.gear.friction.coulomb, min: 0, max: 0.1}
  load: {path: robots.robot.drives.shaft.gear.friction.load, min: 0, max: 0.5}
  viscous: {path: robots.robot.drives.shaft.gear.friction.viscous, min: 0, max: 0.05}
  latency: {path: robots.robot.bus.latency, min: 0 ms, max: 30 ms}
identify:
  logs:
    - file: servo_logs/light_*.csv
      set: {robots.robot.inertias.weight.mass: 0.1, robots.robot.drives.shaft.servo.voltage_gain: 4}
    - file: servo_logs/heavy_*.csv
      set: {robots.robot.inertias.weight.mass: 0.3, robots.robot.drives.shaft.servo.voltage_gain: 12}
    - file: servo_logs/medium_*.csv
      set: {robots.robot.inertias.weight.mass: 0.2, robots.robot.drives.shaft.servo.voltage_gain: 8}
      held_out: true
