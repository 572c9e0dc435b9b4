# The study that `tarsus identify` chose.
version: 1
scene: ../scenes/aliengo.yaml
set:
  robots.robot.inertias.FL_calf.center: [0.00215606, 4.88427e-05, -0.166671]
  robots.robot.inertias.FR_calf.center: [0.00215606, 4.88427e-05, -0.166671]
  robots.robot.inertias.RL_calf.center: [0.00215606, 4.88427e-05, -0.166671]
  robots.robot.inertias.RR_calf.center: [0.00215606, 4.88427e-05, -0.166671]
  robots.robot.rpy: [0.0, 0.0, 0.0]
parameters:
  FL_hip_joint friction:
    path: robots.robot.joint_losses.FL_hip_joint.friction
    min: 0 N m
    max: 2.85 N m
    start: 0.35552 N m
  FR_hip_joint friction:
    path: robots.robot.joint_losses.FR_hip_joint.friction
    min: 0 N m
    max: 2.85 N m
    start: 0.35552 N m
  RL_hip_joint friction:
    path: robots.robot.joint_losses.RL_hip_joint.friction
    min: 0 N m
    max: 2.85 N m
    start: 0.35552 N m
  RR_hip_joint friction:
    path: robots.robot.joint_losses.RR_hip_joint.friction
    min: 0 N m
    max: 2.85 N m
    start: 0.35552 N m
  hip damping:
    paths: [robots.robot.joint_losses.FL_hip_joint.damping, robots.robot.joint_losses.FR_hip_joint.damping, robots.robot.joint_losses.RL_hip_joint.damping, robots.robot.joint_losses.RR_hip_joint.damping]
    min: 0 N m s/rad
    max: 5.69 N m s/rad
    start: 0.32747 N m s/rad
  hip armature:
    paths: [robots.robot.joint_losses.FL_hip_joint.armature, robots.robot.joint_losses.FR_hip_joint.armature, robots.robot.joint_losses.RL_hip_joint.armature, robots.robot.joint_losses.RR_hip_joint.armature]
    min: 0 kg m^2
    max: 1.94 kg m^2
    start: 0.0095797 kg m^2
  FL_hip_joint friction slope:
    path: robots.robot.joint_losses.FL_hip_joint.friction_slope
    min: -1.92
    max: 1.92
    start: 0.0
  FR_hip_joint friction slope:
    path: robots.robot.joint_losses.FR_hip_joint.friction_slope
    min: -1.92
    max: 1.92
    start: 0.0
  RL_hip_joint friction slope:
    path: robots.robot.joint_losses.RL_hip_joint.friction_slope
    min: -1.92
    max: 1.92
    start: 0.0
  RR_hip_joint friction slope:
    path: robots.robot.joint_losses.RR_hip_joint.friction_slope
    min: -1.92
    max: 1.92
    start: 0.0
  thigh friction:
    paths: [robots.robot.joint_losses.FL_thigh_joint.friction, robots.robot.joint_losses.FR_thigh_joint.friction, robots.robot.joint_losses.RL_thigh_joint.friction, robots.robot.joint_losses.RR_thigh_joint.friction]
    min: 0 N m
    max: 1.46 N m
    start: 0.34736 N m
  thigh damping:
    paths: [robots.robot.joint_losses.FL_thigh_joint.damping, robots.robot.joint_losses.FR_thigh_joint.damping, robots.robot.joint_losses.RL_thigh_joint.damping, robots.robot.joint_losses.RR_thigh_joint.damping]
    min: 0 N m s/rad
    max: 2.42 N m s/rad
    start: 8.1806e-05 N m s/rad
  thigh armature:
    paths: [robots.robot.joint_losses.FL_thigh_joint.armature, robots.robot.joint_losses.FR_thigh_joint.armature, robots.robot.joint_losses.RL_thigh_joint.armature, robots.robot.joint_losses.RR_thigh_joint.armature]
    min: 0 kg m^2
    max: 0.816 kg m^2
    start: 0.010496 kg m^2
  FL_thigh_joint load friction:
    path: robots.robot.drives.FL_thigh_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  FR_thigh_joint load friction:
    path: robots.robot.drives.FR_thigh_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  RL_thigh_joint load friction:
    path: robots.robot.drives.RL_thigh_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  RR_thigh_joint load friction:
    path: robots.robot.drives.RR_thigh_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  FL_calf_joint friction:
    path: robots.robot.joint_losses.FL_calf_joint.friction
    min: 0 N m
    max: 2 N m
    start: 0.40734 N m
  FR_calf_joint friction:
    path: robots.robot.joint_losses.FR_calf_joint.friction
    min: 0 N m
    max: 2 N m
    start: 0.40734 N m
  RL_calf_joint friction:
    path: robots.robot.joint_losses.RL_calf_joint.friction
    min: 0 N m
    max: 2 N m
    start: 0.40734 N m
  RR_calf_joint friction:
    path: robots.robot.joint_losses.RR_calf_joint.friction
    min: 0 N m
    max: 2 N m
    start: 0.40734 N m
  calf damping:
    paths: [robots.robot.joint_losses.FL_calf_joint.damping, robots.robot.joint_losses.FR_calf_joint.damping, robots.robot.joint_losses.RL_calf_joint.damping, robots.robot.joint_losses.RR_calf_joint.damping]
    min: 0 N m s/rad
    max: 2.11 N m s/rad
    start: 0.12386 N m s/rad
  calf armature:
    paths: [robots.robot.joint_losses.FL_calf_joint.armature, robots.robot.joint_losses.FR_calf_joint.armature, robots.robot.joint_losses.RL_calf_joint.armature, robots.robot.joint_losses.RR_calf_joint.armature]
    min: 0 kg m^2
    max: 0.717 kg m^2
    start: 0.012656 kg m^2
  FL_calf_joint load friction:
    path: robots.robot.drives.FL_calf_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  FR_calf_joint load friction:
    path: robots.robot.drives.FR_calf_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  RL_calf_joint load friction:
    path: robots.robot.drives.RL_calf_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  RR_calf_joint load friction:
    path: robots.robot.drives.RR_calf_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  FL_calf_joint friction slope:
    path: robots.robot.joint_losses.FL_calf_joint.friction_slope
    min: -1.29
    max: 1.29
    start: 0.0
  FR_calf_joint friction slope:
    path: robots.robot.joint_losses.FR_calf_joint.friction_slope
    min: -1.29
    max: 1.29
    start: 0.0
  RL_calf_joint friction slope:
    path: robots.robot.joint_losses.RL_calf_joint.friction_slope
    min: -1.29
    max: 1.29
    start: 0.0
  RR_calf_joint friction slope:
    path: robots.robot.joint_losses.RR_calf_joint.friction_slope
    min: -1.29
    max: 1.29
    start: 0.0
  thigh link mass:
    paths: [robots.robot.inertias.FL_thigh.mass, robots.robot.inertias.FR_thigh.mass, robots.robot.inertias.RL_thigh.mass, robots.robot.inertias.RR_thigh.mass]
    min: 0.32 kg
    max: 1.28 kg
    start: 0.639 kg
  calf link center z:
    paths: [robots.robot.inertias.FL_calf.center.2, robots.robot.inertias.FR_calf.center.2, robots.robot.inertias.RL_calf.center.2, robots.robot.inertias.RR_calf.center.2]
    min: -0.247 m
    max: -0.0861 m
    start: -0.16667 m
  latency:
    path: robots.robot.bus.latency
    min: 0 ms
    max: 50 ms
    start: 4.2093 ms
  base roll:
    path: robots.robot.rpy.0
    min: -0.25 rad
    max: 0.25 rad
    start: 0 rad
identify:
  logs:
    - {file: ../../../../shared/data/unitree_air/aliengo_slow.csv, set: {robots.robot.self_collision: false}}
    - {file: ../../../../shared/data/unitree_air/aliengo_fast.csv, held_out: true}
  columns:
    FL_hip_joint.pos: robot/joints/FL_hip_joint/position
    FL_thigh_joint.pos: robot/joints/FL_thigh_joint/position
    FL_calf_joint.pos: robot/joints/FL_calf_joint/position
    FR_hip_joint.pos: robot/joints/FR_hip_joint/position
    FR_thigh_joint.pos: robot/joints/FR_thigh_joint/position
    FR_calf_joint.pos: robot/joints/FR_calf_joint/position
    RL_hip_joint.pos: robot/joints/RL_hip_joint/position
    RL_thigh_joint.pos: robot/joints/RL_thigh_joint/position
    RL_calf_joint.pos: robot/joints/RL_calf_joint/position
    RR_hip_joint.pos: robot/joints/RR_hip_joint/position
    RR_thigh_joint.pos: robot/joints/RR_thigh_joint/position
    RR_calf_joint.pos: robot/joints/RR_calf_joint/position
  channels: [joints/*/position]
  rate: 100.0
  before: scene
  search: 0
  noise:
    joints/*/position: 0.011
