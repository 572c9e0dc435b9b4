# A leg on a boom jumps, as logged by Albracht, Kumar, Vyas and Kirchner (RA-L 2024).
# hopper.py adds the logs, with a span for each jump, and the gains of the flight as columns.
scene: hopper.yaml
parameters:
  counterweight: {path: robots.robot.inertias.link_passive_linear_2.center.2, min: -1.2, max: -1, start: -1.1}
  hip mass: {path: robots.robot.inertias.Link_Hip_Roll.mass, min: 0.3, max: 1.2, start: 0.68}
  yaw friction: {path: robots.robot.joint_losses.joint_yaw.friction, min: 0, max: 1, start: 0.2}
  yaw damping: {path: robots.robot.joint_losses.joint_yaw.damping, min: 0, max: 1.5, start: 0.2}
  pitch friction: {path: robots.robot.joint_losses.joint_pitch.friction, min: 0, max: 2, start: 0.1}
  hip armature: {path: robots.robot.joint_losses.Joint_Hip_Pitch.armature, min: 0, max: 0.02, start: 0.001}
  hip friction: {path: robots.robot.joint_losses.Joint_Hip_Pitch.friction, min: 0, max: 1.5, start: 0.17}
  torque constant: {path: robots.robot.drives.Joint_Knee_Pitch.motor.torque_constant, min: 0.4, max: 2, start: 1.1}
  resistance: {path: robots.robot.drives.Joint_Knee_Pitch.motor.resistance, min: 0.02, max: 1.5, start: 0.15}
  rotor inertia: {path: robots.robot.drives.Joint_Knee_Pitch.motor.inertia, min: 0.003, max: 0.05, scale: log}
  belt stiffness: {path: robots.robot.drives.Joint_Knee_Pitch.gear.stiffness.k.0, min: 40, max: 1000, scale: log, start: 110}
  belt damping: {path: robots.robot.drives.Joint_Knee_Pitch.gear.stiffness.damping, min: 0, max: 3, start: 0.2}
  knee viscous: {path: robots.robot.drives.Joint_Knee_Pitch.gear.friction.viscous, min: 0, max: 0.5, start: 0.02}
  knee coulomb: {path: robots.robot.drives.Joint_Knee_Pitch.gear.friction.coulomb, min: 0, max: 2, start: 0.2}
  knee load friction: {path: robots.robot.drives.Joint_Knee_Pitch.gear.friction.load, min: 0, max: 0.6, start: 0.23}
  latency: {path: robots.robot.bus.latency, min: 0 ms, max: 12 ms, start: 5.5 ms}
  mu: {path: friction.0.mu, min: 0.3, max: 3, start: 0.95}
identify:
  logs: []
  channels: joints/*/*position
  noise: {joint_*/position: 7 mrad, Joint_*/*position: 30 mrad}
  delays: {joint_*/position: 12 ms}
  search: 0
  iterations: 8
