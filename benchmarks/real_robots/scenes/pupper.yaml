# A Pupper v2 on a level floor. Its firmware has 50 A/rad, 5 A s/rad and a limit of 7 A, which its authors
# equate with 1.7 N m.
step: 4 ms
robots:
  robot:
    model: ../../../../shared/data/pupper_ground/pupper.urdf
    joints: {"*UpperLegMotor": 0.6, "*LowerLegMotor": -1.2}
    drives:
      "*": {servo: {kp: 12.1, kd: 1.21, max_torque: 1.7}}
