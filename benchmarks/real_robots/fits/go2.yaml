# The study that `tarsus identify` chose.
version: 1
scene: ../scenes/go2.yaml
set:
  robots.robot.self_collision: false
  robots.robot.inertias.FL_hip.center: [-0.0054, 0.00194, -0.000105]
  robots.robot.inertias.FR_hip.center: [-0.0054, -0.00194, -0.000105]
  robots.robot.inertias.RL_hip.center: [0.0054, 0.00194, -0.000105]
  robots.robot.inertias.RR_hip.center: [0.0054, -0.00194, -0.000105]
  robots.robot.inertias.FL_thigh.center: [-0.00374, -0.0223, -0.0327]
  robots.robot.inertias.FR_thigh.center: [-0.00374, 0.0223, -0.0327]
  robots.robot.inertias.RL_thigh.center: [-0.00374, -0.0223, -0.0327]
  robots.robot.inertias.RR_thigh.center: [-0.00374, 0.0223, -0.0327]
  robots.robot.rpy: [0.0, 0.0, 0.0]
parameters:
  FL_hip_joint friction:
    path: robots.robot.joint_losses.FL_hip_joint.friction
    min: 0 N m
    max: 2.66 N m
    start: 0.18571 N m
  FR_hip_joint friction:
    path: robots.robot.joint_losses.FR_hip_joint.friction
    min: 0 N m
    max: 2.66 N m
    start: 0.18571 N m
  RL_hip_joint friction:
    path: robots.robot.joint_losses.RL_hip_joint.friction
    min: 0 N m
    max: 2.66 N m
    start: 0.18571 N m
  RR_hip_joint friction:
    path: robots.robot.joint_losses.RR_hip_joint.friction
    min: 0 N m
    max: 2.66 N m
    start: 0.18571 N m
  hip damping:
    paths: [robots.robot.joint_losses.FL_hip_joint.damping, robots.robot.joint_losses.FR_hip_joint.damping, robots.robot.joint_losses.RL_hip_joint.damping, robots.robot.joint_losses.RR_hip_joint.damping]
    min: 0 N m s/rad
    max: 3.92 N m s/rad
    start: 0.10933 N m s/rad
  FL_hip_joint armature:
    path: robots.robot.joint_losses.FL_hip_joint.armature
    min: 0 kg m^2
    max: 0.962 kg m^2
    start: 0.0056106 kg m^2
  FR_hip_joint armature:
    path: robots.robot.joint_losses.FR_hip_joint.armature
    min: 0 kg m^2
    max: 0.962 kg m^2
    start: 0.0056106 kg m^2
  RL_hip_joint armature:
    path: robots.robot.joint_losses.RL_hip_joint.armature
    min: 0 kg m^2
    max: 0.962 kg m^2
    start: 0.0056106 kg m^2
  RR_hip_joint armature:
    path: robots.robot.joint_losses.RR_hip_joint.armature
    min: 0 kg m^2
    max: 0.962 kg m^2
    start: 0.0056106 kg m^2
  FL_hip_joint load friction:
    path: robots.robot.drives.FL_hip_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  FR_hip_joint load friction:
    path: robots.robot.drives.FR_hip_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  RL_hip_joint load friction:
    path: robots.robot.drives.RL_hip_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  RR_hip_joint load friction:
    path: robots.robot.drives.RR_hip_joint.gear.friction.load
    min: 0.0
    max: 0.8
    start: 0.0
  FL_hip_joint friction slope:
    path: robots.robot.joint_losses.FL_hip_joint.friction_slope
    min: -1.95
    max: 1.95
    start: 0.0
  FR_hip_joint friction slope:
    path: robots.robot.joint_losses.FR_hip_joint.friction_slope
    min: -1.95
    max: 1.95
    start: 0.0
  RL_hip_joint friction slope:
    path: robots.robot.joint_losses.RL_hip_joint.friction_slope
    min: -1.95
    max: 1.95
    start: 0.0
  RR_hip_joint friction slope:
    path: robots.robot.joint_losses.RR_hip_joint.friction_slope
    min: -1.95
    max: 1.95
    start: 0.0
  thigh friction:
    paths: [robots.robot.joint_losses.FL_thigh_joint.friction, robots.robot.joint_losses.FR_thigh_joint.friction, robots.robot.joint_losses.RL_thigh_joint.friction, robots.robot.joint_losses.RR_thigh_joint.friction]
    min: 0 N m
    max: 2.03 N m
    start: 0.15182 N m
  thigh damping:
    paths: [robots.robot.joint_losses.FL_thigh_joint.damping, robots.robot.joint_losses.FR_thigh_joint.damping, robots.robot.joint_losses.RL_thigh_joint.damping, robots.robot.joint_losses.RR_thigh_joint.damping]
    min: 0 N m s/rad
    max: 2.5 N m s/rad
    start: 0.092566 N m s/rad
  thigh armature:
    paths: [robots.robot.joint_losses.FL_thigh_joint.armature, robots.robot.joint_losses.FR_thigh_joint.armature, robots.robot.joint_losses.RL_thigh_joint.armature, robots.robot.joint_losses.RR_thigh_joint.armature]
    min: 0 kg m^2
    max: 0.612 kg m^2
    start: 0.010501 kg m^2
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
  FL_thigh_joint friction slope:
    path: robots.robot.joint_losses.FL_thigh_joint.friction_slope
    min: -0.664
    max: 0.664
    start: 0.0
  FR_thigh_joint friction slope:
    path: robots.robot.joint_losses.FR_thigh_joint.friction_slope
    min: -0.664
    max: 0.664
    start: 0.0
  RL_thigh_joint friction slope:
    path: robots.robot.joint_losses.RL_thigh_joint.friction_slope
    min: -0.664
    max: 0.664
    start: 0.0
  RR_thigh_joint friction slope:
    path: robots.robot.joint_losses.RR_thigh_joint.friction_slope
    min: -0.664
    max: 0.664
    start: 0.0
  FL_calf_joint friction:
    path: robots.robot.joint_losses.FL_calf_joint.friction
    min: 0 N m
    max: 5.98 N m
    start: 0.59293 N m
  FR_calf_joint friction:
    path: robots.robot.joint_losses.FR_calf_joint.friction
    min: 0 N m
    max: 5.98 N m
    start: 0.59293 N m
  RL_calf_joint friction:
    path: robots.robot.joint_losses.RL_calf_joint.friction
    min: 0 N m
    max: 5.98 N m
    start: 0.59293 N m
  RR_calf_joint friction:
    path: robots.robot.joint_losses.RR_calf_joint.friction
    min: 0 N m
    max: 5.98 N m
    start: 0.59293 N m
  calf damping:
    paths: [robots.robot.joint_losses.FL_calf_joint.damping, robots.robot.joint_losses.FR_calf_joint.damping, robots.robot.joint_losses.RL_calf_joint.damping, robots.robot.joint_losses.RR_calf_joint.damping]
    min: 0 N m s/rad
    max: 4.7 N m s/rad
    start: 0.21817 N m s/rad
  calf armature:
    paths: [robots.robot.joint_losses.FL_calf_joint.armature, robots.robot.joint_losses.FR_calf_joint.armature, robots.robot.joint_losses.RL_calf_joint.armature, robots.robot.joint_losses.RR_calf_joint.armature]
    min: 0 kg m^2
    max: 1.17 kg m^2
    start: 0.029274 kg m^2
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
    min: -1.35
    max: 1.35
    start: 0.0
  FR_calf_joint friction slope:
    path: robots.robot.joint_losses.FR_calf_joint.friction_slope
    min: -1.35
    max: 1.35
    start: 0.0
  RL_calf_joint friction slope:
    path: robots.robot.joint_losses.RL_calf_joint.friction_slope
    min: -1.35
    max: 1.35
    start: 0.0
  RR_calf_joint friction slope:
    path: robots.robot.joint_losses.RR_calf_joint.friction_slope
    min: -1.35
    max: 1.35
    start: 0.0
  hip link center z:
    paths: [robots.robot.inertias.FL_hip.center.2, robots.robot.inertias.FR_hip.center.2, robots.robot.inertias.RL_hip.center.2, robots.robot.inertias.RR_hip.center.2]
    min: -0.0191 m
    max: 0.0189 m
    start: -0.000105 m
  thigh link mass:
    paths: [robots.robot.inertias.FL_thigh.mass, robots.robot.inertias.FR_thigh.mass, robots.robot.inertias.RL_thigh.mass, robots.robot.inertias.RR_thigh.mass]
    min: 0.576 kg
    max: 2.3 kg
    start: 1.152 kg
  thigh link center z:
    paths: [robots.robot.inertias.FL_thigh.center.2, robots.robot.inertias.FR_thigh.center.2, robots.robot.inertias.RL_thigh.center.2, robots.robot.inertias.RR_thigh.center.2]
    min: -0.0698 m
    max: 0.00438 m
    start: -0.0327 m
  calf link mass:
    paths: [robots.robot.inertias.FL_calf.mass, robots.robot.inertias.FR_calf.mass, robots.robot.inertias.RL_calf.mass, robots.robot.inertias.RR_calf.mass]
    min: 0.121 kg
    max: 0.483 kg
    start: 0.24135 kg
  latency:
    path: robots.robot.bus.latency
    min: 0 ms
    max: 50 ms
    start: 3.2987 ms
  base roll:
    path: robots.robot.rpy.0
    min: -0.25 rad
    max: 0.25 rad
    start: 0 rad
identify:
  logs:
    - {file: ../../../../shared/data/unitree_air/go2_xing_0.csv}
    - {file: ../../../../shared/data/unitree_air/go2_xing_1.csv}
    - {file: ../../../../shared/data/unitree_air/go2_xing_3.csv}
    - {file: ../../../../shared/data/unitree_air/go2_xing_4.csv}
    - {file: ../../../../shared/data/unitree_air/go2_xing_6.csv}
    - {file: ../../../../shared/data/unitree_air/go2_xing_8.csv, held_out: true}
    - {file: ../../../../shared/data/unitree_air/go2_xing_9.csv, held_out: true}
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
    joints/*/position: 0.0062
