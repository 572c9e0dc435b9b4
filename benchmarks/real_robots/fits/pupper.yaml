# The study that `tarsus identify` chose.
version: 1
scene: ../scenes/pupper.yaml
set:
  robots.robot.sensors.imu:
    type: imu
    link: pupper_v2_dji_chassis
    rpy: [0.0, 0.0, 1.570796]
  robots.robot.inertias.pupper_v2_dji_chassis.center: [0.0, -0.048, -0.00964]
parameters:
  kp factor:
    paths:
      - {path: robots.robot.drives.leftFrontLegMotor.servo.kp, factor: 12.1}
      - {path: robots.robot.drives.leftFrontUpperLegMotor.servo.kp, factor: 12.1}
      - {path: robots.robot.drives.leftFrontLowerLegMotor.servo.kp, factor: 12.1}
      - {path: robots.robot.drives.leftRearLegMotor.servo.kp, factor: 12.1}
      - {path: robots.robot.drives.leftRearUpperLegMotor.servo.kp, factor: 12.1}
      - {path: robots.robot.drives.leftRearLowerLegMotor.servo.kp, factor: 12.1}
      - {path: robots.robot.drives.rightFrontLegMotor.servo.kp, factor: 12.1}
      - {path: robots.robot.drives.rightFrontUpperLegMotor.servo.kp, factor: 12.1}
      - {path: robots.robot.drives.rightFrontLowerLegMotor.servo.kp, factor: 12.1}
      - {path: robots.robot.drives.rightRearLegMotor.servo.kp, factor: 12.1}
      - {path: robots.robot.drives.rightRearUpperLegMotor.servo.kp, factor: 12.1}
      - {path: robots.robot.drives.rightRearLowerLegMotor.servo.kp, factor: 12.1}
    min: 0.333
    max: 3.0
    start: 0.59676
    scale: log
  kd factor:
    paths:
      - {path: robots.robot.drives.leftFrontLegMotor.servo.kd, factor: 1.21}
      - {path: robots.robot.drives.leftFrontUpperLegMotor.servo.kd, factor: 1.21}
      - {path: robots.robot.drives.leftFrontLowerLegMotor.servo.kd, factor: 1.21}
      - {path: robots.robot.drives.leftRearLegMotor.servo.kd, factor: 1.21}
      - {path: robots.robot.drives.leftRearUpperLegMotor.servo.kd, factor: 1.21}
      - {path: robots.robot.drives.leftRearLowerLegMotor.servo.kd, factor: 1.21}
      - {path: robots.robot.drives.rightFrontLegMotor.servo.kd, factor: 1.21}
      - {path: robots.robot.drives.rightFrontUpperLegMotor.servo.kd, factor: 1.21}
      - {path: robots.robot.drives.rightFrontLowerLegMotor.servo.kd, factor: 1.21}
      - {path: robots.robot.drives.rightRearLegMotor.servo.kd, factor: 1.21}
      - {path: robots.robot.drives.rightRearUpperLegMotor.servo.kd, factor: 1.21}
      - {path: robots.robot.drives.rightRearLowerLegMotor.servo.kd, factor: 1.21}
    min: 0.333
    max: 3.0
    start: 0.56614
    scale: log
  drive friction:
    paths: [robots.robot.drives.leftFrontLegMotor.gear.friction.coulomb, robots.robot.drives.leftRearLegMotor.gear.friction.coulomb, robots.robot.drives.rightFrontLegMotor.gear.friction.coulomb, robots.robot.drives.rightRearLegMotor.gear.friction.coulomb, robots.robot.drives.leftFrontUpperLegMotor.gear.friction.coulomb, robots.robot.drives.leftRearUpperLegMotor.gear.friction.coulomb, robots.robot.drives.rightFrontUpperLegMotor.gear.friction.coulomb, robots.robot.drives.rightRearUpperLegMotor.gear.friction.coulomb, robots.robot.drives.leftFrontLowerLegMotor.gear.friction.coulomb, robots.robot.drives.leftRearLowerLegMotor.gear.friction.coulomb, robots.robot.drives.rightFrontLowerLegMotor.gear.friction.coulomb, robots.robot.drives.rightRearLowerLegMotor.gear.friction.coulomb]
    min: 0 N m
    max: 2.55 N m
    start: 0.031342 N m
  drive armature:
    paths: [robots.robot.drives.leftFrontLegMotor.gear.inertia, robots.robot.drives.leftRearLegMotor.gear.inertia, robots.robot.drives.rightFrontLegMotor.gear.inertia, robots.robot.drives.rightRearLegMotor.gear.inertia, robots.robot.drives.leftFrontUpperLegMotor.gear.inertia, robots.robot.drives.leftRearUpperLegMotor.gear.inertia, robots.robot.drives.rightFrontUpperLegMotor.gear.inertia, robots.robot.drives.rightRearUpperLegMotor.gear.inertia, robots.robot.drives.leftFrontLowerLegMotor.gear.inertia, robots.robot.drives.leftRearLowerLegMotor.gear.inertia, robots.robot.drives.rightFrontLowerLegMotor.gear.inertia, robots.robot.drives.rightRearLowerLegMotor.gear.inertia]
    min: 0 kg m^2
    max: 0.189 kg m^2
    start: 0.00089599 kg m^2
  drive load friction:
    paths: [robots.robot.drives.leftFrontLegMotor.gear.friction.load, robots.robot.drives.leftRearLegMotor.gear.friction.load, robots.robot.drives.rightFrontLegMotor.gear.friction.load, robots.robot.drives.rightRearLegMotor.gear.friction.load, robots.robot.drives.leftFrontUpperLegMotor.gear.friction.load, robots.robot.drives.leftRearUpperLegMotor.gear.friction.load, robots.robot.drives.rightFrontUpperLegMotor.gear.friction.load, robots.robot.drives.rightRearUpperLegMotor.gear.friction.load, robots.robot.drives.leftFrontLowerLegMotor.gear.friction.load, robots.robot.drives.leftRearLowerLegMotor.gear.friction.load, robots.robot.drives.rightFrontLowerLegMotor.gear.friction.load, robots.robot.drives.rightRearLowerLegMotor.gear.friction.load]
    min: 0.0
    max: 0.8
    start: 0.53784
  lower leg link mass:
    paths: [robots.robot.inertias.leftFrontLowerLeg.mass, robots.robot.inertias.leftRearLowerLeg.mass, robots.robot.inertias.rightFrontLowerLeg.mass, robots.robot.inertias.rightRearLowerLeg.mass]
    min: 0.019 kg
    max: 0.076 kg
    start: 0.038 kg
  latency:
    path: robots.robot.bus.latency
    min: 0 ms
    max: 50 ms
    start: 1.4728 ms
  pupper_v2_dji_chassis center x:
    path: robots.robot.inertias.pupper_v2_dji_chassis.center.0
    min: -0.0489 m
    max: 0.0489 m
    start: 0.017956 m
  pupper_v2_dji_chassis center y:
    path: robots.robot.inertias.pupper_v2_dji_chassis.center.1
    min: -0.0969 m
    max: 0.000891 m
    start: -0.068242 m
  floor mu:
    path: friction.*/floor.mu
    min: 0.1
    max: 2.0
    start: 1.3209
    scale: log
  drive gear stiffness:
    paths: [robots.robot.drives.leftFrontLegMotor.gear.stiffness.k.0, robots.robot.drives.leftRearLegMotor.gear.stiffness.k.0, robots.robot.drives.rightFrontLegMotor.gear.stiffness.k.0, robots.robot.drives.rightRearLegMotor.gear.stiffness.k.0, robots.robot.drives.leftFrontUpperLegMotor.gear.stiffness.k.0, robots.robot.drives.leftRearUpperLegMotor.gear.stiffness.k.0, robots.robot.drives.rightFrontUpperLegMotor.gear.stiffness.k.0, robots.robot.drives.rightRearUpperLegMotor.gear.stiffness.k.0, robots.robot.drives.leftFrontLowerLegMotor.gear.stiffness.k.0, robots.robot.drives.leftRearLowerLegMotor.gear.stiffness.k.0, robots.robot.drives.rightFrontLowerLegMotor.gear.stiffness.k.0, robots.robot.drives.rightRearLowerLegMotor.gear.stiffness.k.0]
    min: 3.4 N m/rad
    max: 3400 N m/rad
    start: 22.966 N m/rad
    scale: log
  drive gear damping:
    paths: [robots.robot.drives.leftFrontLegMotor.gear.stiffness.damping, robots.robot.drives.leftRearLegMotor.gear.stiffness.damping, robots.robot.drives.rightFrontLegMotor.gear.stiffness.damping, robots.robot.drives.rightRearLegMotor.gear.stiffness.damping, robots.robot.drives.leftFrontUpperLegMotor.gear.stiffness.damping, robots.robot.drives.leftRearUpperLegMotor.gear.stiffness.damping, robots.robot.drives.rightFrontUpperLegMotor.gear.stiffness.damping, robots.robot.drives.rightRearUpperLegMotor.gear.stiffness.damping, robots.robot.drives.leftFrontLowerLegMotor.gear.stiffness.damping, robots.robot.drives.leftRearLowerLegMotor.gear.stiffness.damping, robots.robot.drives.rightFrontLowerLegMotor.gear.stiffness.damping, robots.robot.drives.rightRearLowerLegMotor.gear.stiffness.damping]
    min: 0.0113 N m s/rad
    max: 10.2 N m s/rad
    start: 0.77041 N m s/rad
    scale: log
  drive backlash:
    paths: [robots.robot.drives.leftFrontLegMotor.gear.stiffness.backlash, robots.robot.drives.leftRearLegMotor.gear.stiffness.backlash, robots.robot.drives.rightFrontLegMotor.gear.stiffness.backlash, robots.robot.drives.rightRearLegMotor.gear.stiffness.backlash, robots.robot.drives.leftFrontUpperLegMotor.gear.stiffness.backlash, robots.robot.drives.leftRearUpperLegMotor.gear.stiffness.backlash, robots.robot.drives.rightFrontUpperLegMotor.gear.stiffness.backlash, robots.robot.drives.rightRearUpperLegMotor.gear.stiffness.backlash, robots.robot.drives.leftFrontLowerLegMotor.gear.stiffness.backlash, robots.robot.drives.leftRearLowerLegMotor.gear.stiffness.backlash, robots.robot.drives.rightFrontLowerLegMotor.gear.stiffness.backlash, robots.robot.drives.rightRearLowerLegMotor.gear.stiffness.backlash]
    min: 0 rad
    max: 0.1 rad
    start: 0.055086 rad
identify:
  logs:
    - {file: ../../../../shared/data/pupper_ground/front.csv, set: {robots.robot.rpy: [-0.015969, 0.020722, -0.000165], robots.robot.sensors.imu.rpy: [0.040702, -0.001222, 1.57161]}}
    - {file: ../../../../shared/data/pupper_ground/side_b.csv, set: {robots.robot.rpy: [0.004494, 0.02404, 5.4e-05], robots.robot.sensors.imu.rpy: [-0.035896, 0.013361, 1.570084]}}
    - {file: ../../../../shared/data/pupper_ground/one_joint_air.csv, set: {robots.robot.base: fixed, ground: null, terrain: {}}, ignore: [robot/sensors/imu/rpy, robot/sensors/imu/angular_velocity]}
    - {file: ../../../../shared/data/pupper_ground/side_a.csv, held_out: true}
    - {file: ../../../../shared/data/pupper_ground/diagonal.csv, set: {robots.robot.rpy: [0.019489, 0.031881, 0.000311], robots.robot.sensors.imu.rpy: [0.014126, 0.011175, 1.570492]}, held_out: true}
    - {file: ../../../../shared/data/pupper_ground/side_fast_fall.csv, held_out: true}
  columns:
    rightFrontLegMotor.pos: -rightFrontLegMotor/position
    rightRearLegMotor.pos: -rightRearLegMotor/position
    roll: robot/sensors/imu/rpy/x
    pitch: robot/sensors/imu/rpy/y
    roll_rate: robot/sensors/imu/angular_velocity/x
    pitch_rate: robot/sensors/imu/angular_velocity/y
    rightFrontUpperLegMotor.pos: robot/joints/rightFrontUpperLegMotor/position
    rightFrontLowerLegMotor.pos: robot/joints/rightFrontLowerLegMotor/position
    leftFrontLegMotor.pos: robot/joints/leftFrontLegMotor/position
    leftFrontUpperLegMotor.pos: robot/joints/leftFrontUpperLegMotor/position
    leftFrontLowerLegMotor.pos: robot/joints/leftFrontLowerLegMotor/position
    rightRearUpperLegMotor.pos: robot/joints/rightRearUpperLegMotor/position
    rightRearLowerLegMotor.pos: robot/joints/rightRearLowerLegMotor/position
    leftRearLegMotor.pos: robot/joints/leftRearLegMotor/position
    leftRearUpperLegMotor.pos: robot/joints/leftRearUpperLegMotor/position
    leftRearLowerLegMotor.pos: robot/joints/leftRearLowerLegMotor/position
  channels: [joints/*/position, robot/sensors/imu/rpy, robot/sensors/imu/angular_velocity]
  rate: 100.0
  before: scene
  search: 0
  difference_steps: [0.01, 0.02, 0.003]
  noise:
    joints/*/position: 0.0089
    robot/sensors/imu/rpy: 0.013
    robot/sensors/imu/angular_velocity: 0.098
  encoders: motor
