# Cassie lands from jumps, as logged by Yang and the DAIR Lab. The measured torques are replayed for 50 ms.
scene: cassie.yaml
parameters:
  mu: {path: friction.0.mu, min: 0.2, max: 1.5, start: 0.7}
  sole stiffness: {paths: [robots.robot.pads.front.stiffness.2, robots.robot.pads.back.stiffness.2], min: 1e4, max: 2e6, scale: log}
  sole damping: {paths: [robots.robot.pads.front.damping.2, robots.robot.pads.back.damping.2], min: 20, max: 1e4, scale: log}
  knee load friction: {path: "robots.robot.drives.knee_[lr]*.gear.friction.load", min: 0, max: 0.6, start: 0.2}
  toe load friction: {path: robots.robot.drives.toe_*.gear.friction.load, min: 0, max: 0.6, start: 0.2}
  roll damping: {path: robots.robot.joint_losses.hip_roll_*.damping, min: 0, max: 20, start: 7}
  yaw damping: {path: robots.robot.joint_losses.hip_yaw_*.damping, min: 0, max: 20, start: 5}
  toe damping: {path: robots.robot.joint_losses.toe_*.damping, min: 0, max: 8, start: 1.6}
  heel damping: {path: robots.robot.joint_losses.ankle_spring_*.damping, min: 0, max: 10, start: 0.5}
  knee spring, quadratic: {path: robots.robot.joint_springs.knee_joint_*.quadratic, min: -3000, max: 4000, start: 500}
  # The leaf springs were softer on each of the three days.
  knee spring on 27 January: {path: robots.robot.joint_springs.knee_joint_*.stiffness, group: 27 January, min: 300, max: 3000, start: 1250}
  knee spring on 12 February: {path: robots.robot.joint_springs.knee_joint_*.stiffness, group: 12 February, min: 300, max: 3000, start: 950}
  knee spring on 26 February: {path: robots.robot.joint_springs.knee_joint_*.stiffness, group: 26 February, min: 300, max: 3000, start: 650}
  heel spring on 27 January: {path: robots.robot.joint_springs.ankle_spring_*.stiffness, group: 27 January, min: 300, max: 3000, start: 1250}
  heel spring on 12 February: {path: robots.robot.joint_springs.ankle_spring_*.stiffness, group: 12 February, min: 300, max: 3000, start: 1100}
  heel spring on 26 February: {path: robots.robot.joint_springs.ankle_spring_*.stiffness, group: 26 February, min: 300, max: 3000, start: 1000}
identify:
  logs:
    - {file: "../../../../shared/data/cassie_landing/landing_0[03479].csv", group: 27 January}
    - {file: "../../../../shared/data/cassie_landing/landing_1[03478].csv", group: 12 February}
    - {file: "../../../../shared/data/cassie_landing/landing_2[03].csv", group: 12 February}
    - {file: "../../../../shared/data/cassie_landing/landing_2[458].csv", group: 26 February}
    - {file: "../../../../shared/data/cassie_landing/landing_0[158].csv", group: 27 January, held_out: true}
    - {file: "../../../../shared/data/cassie_landing/landing_1[26].csv", group: 12 February, held_out: true}
    - {file: "../../../../shared/data/cassie_landing/landing_21.csv", group: 12 February, held_out: true}
    - {file: "../../../../shared/data/cassie_landing/landing_27.csv", group: 26 February, held_out: true}
  columns:
    base_q*: links/pelvis/orientation/*
    base_v*: links/pelvis/velocity/*
    base_w*: links/pelvis/angular_velocity/*
    base_x: links/pelvis/position/x
    base_y: links/pelvis/position/y
    base_z: links/pelvis/position/z
    "*.pos": joints/*/position
    "*.vel": joints/*/velocity
    "*.torque": joints/*/torque_command
  channels: joints/*/position
  noise: {joints/*/position: 20 mrad}  # the same weight for every joint
  offsets: {base_z: 20 mm}  # the thickness of the soles
  zeros: {hip_pitch_*: 0.08}
  delays: {"[ka]*e_joint_*/velocity": 8 ms}  # of knee_joint and ankle_joint, whose velocities are filtered
  interpolation: linear
  search: 0
  iterations: 8
