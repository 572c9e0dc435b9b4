# The biped Cassie, with leaf springs and a closed loop in each leg, on a floor.
step: 0.5 ms
solver: {refine: false}  # the step resolves these soles already
friction:
  - {between: [sole, floor], mu: 0.8}
robots:
  robot:
    model: ../../../../shared/data/cassie_landing/cassie.xml
    self_collision: false
    materials: {"toe_*": sole}
    position: [0, 0, 1.2]
    joints: {"knee_[lr]*": -1.2, "ankle_joint_*": 1.427, "toe_*": -1.6}
    # The rotors of the knees and toes move into gears, so that friction can depend on the load beyond them.
    joint_losses: {"knee_[lr]*": {armature: 0, damping: 0}, "toe_*": {armature: 0, damping: 1}}
    drives:
      "knee_[lr]*": {gear: {inertia: 0.09344, friction: {load: 0}}}
      "toe_*": {gear: {inertia: 0.01225, friction: {load: 0}}}
    pads:  # at the model's two contact points on each foot, with z along the sole's normal
      front: {link: "toe_*", position: [-0.0457, 0.112, 0], rpy: [1.5708, 0, -0.6973], stiffness: [1e5, 1e5, 1e5], damping: [50, 50, 500]}
      back: {link: "toe_*", position: [0.088, 0, 0], rpy: [1.5708, 0, -0.6973], stiffness: [1e5, 1e5, 1e5], damping: [50, 50, 500]}
