# A Dynamixel XL330 swings 0.49 kg at 0.1 m, as logged by Duclusaud, Passault, Padois and Ly (ICRA 2025).
# It applies 7.4 V × 0.002877 × kp for each radian of error.
scene: servo
set: {robots.robot.inertias.weight.mass: 0.49, robots.robot.rpy: [0, 0, 0]}
parameters:
  torque_constant: {path: robots.robot.drives.shaft.motor.torque_constant, min: 0.1, max: 1}
  resistance: {path: robots.robot.drives.shaft.motor.resistance, min: 1, max: 10, scale: log}
  inertia: {path: robots.robot.drives.shaft.motor.inertia, min: 0.0001, max: 0.01, scale: log}
  saturation_current: {path: robots.robot.drives.shaft.motor.saturation_current, min: 0.5, max: 20, scale: log, start: 3}
  coulomb: {path: robots.robot.drives.shaft.gear.friction.coulomb, min: 0, max: 0.15, start: 0.005}
  viscous: {path: robots.robot.drives.shaft.gear.friction.viscous, min: 0, max: 0.05}
  latency: {path: robots.robot.bus.latency, min: 0 ms, max: 50 ms}
  load: {path: robots.robot.drives.shaft.gear.friction.load, min: 0, max: 0.6}
  # The targets and the positions share one encoder, so an error in its zero acts as a tilt of the bench.
  tilt: {path: robots.robot.rpy.1, min: -0.1, max: 0.1}
identify:
  channels: position
  search: 0
  logs:
    - file: ../../../../shared/data/servo/kp100_*.csv
      set: {robots.robot.drives.shaft.servo.voltage_gain: 2.129}
    - file: ../../../../shared/data/servo/kp200_*.csv
      set: {robots.robot.drives.shaft.servo.voltage_gain: 4.258}
    - file: ../../../../shared/data/servo/kp800_*.csv
      set: {robots.robot.drives.shaft.servo.voltage_gain: 17.03}
