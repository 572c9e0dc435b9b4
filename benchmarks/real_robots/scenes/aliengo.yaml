# A Unitree Aliengo held in the air, with the gains of its logs. The losses in the robot's file were
# identified by its authors, so they are set to zero here.
world: ../../../../shared/data/unitree_air/aliengo.xml
robots:
  robot:
    joint_losses:
      "*": {damping: 0, friction: 0, armature: 0}
    drives:
      "*": {servo: {kp: 25, kd: 0.5}}
