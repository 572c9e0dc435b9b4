gravity: [0, 0, -9.61]  # as the fitted tosses fall, so the logs' scale of length or time is slightly off
friction:
  - {between: [rubber, floor], mu: 0.185, restitution: 0.25}
robots:
  robot:
    model: cube.urdf
    sensors:
      imu: {type: imu, link: cube}  # the logs give the spin in the cube's axes
