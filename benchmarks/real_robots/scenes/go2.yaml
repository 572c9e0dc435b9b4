# A Unitree Go2 held in the air, with the gains of Roy Xing's logs. The losses in the robot's file were
# identified by its authors, so they are set to zero here.
world: ../../../../shared/data/unitree_air/go2.xml
robots:
  robot:
    joint_losses:
      "*": {damping: 0, friction: 0, armature: 0}
    drives:
      "*": {servo: {kp: 20, kd: 1}}
      "*_calf_joint": {servo: {kp: 40, kd: 2}}
