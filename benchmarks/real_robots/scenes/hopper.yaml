# A leg with two motors on a counterweighted boom. A belt drives its knee. All values are at the joints.
step: 1 ms
solver: {refine: false}  # the step resolves the belt already
friction:
  - {between: [rubber, floor], mu: 1}
robots:
  robot:
    model: ../../../../shared/data/hopper_boom/hopper.urdf
    position: [0, 0, 0]
    bus: {latency: 3 ms}
    inertias:
      link_passive_linear_2: {center: [0, 0, -1.1077]}  # the counterweight
    drives:
      Joint_Hip_Pitch:
        servo: {kp: 3, kd: 0.3, max_torque: 10}
      Joint_Knee_Pitch:
        servo: {kp: 6, kd: 0.6, max_torque: 20}
        motor: {torque_constant: 1, resistance: 0.5, inertia: 0.015, max_voltage: 24}  # 24 V is assumed
        gear: {stiffness: {k: [200]}, friction: {load: 0}}
