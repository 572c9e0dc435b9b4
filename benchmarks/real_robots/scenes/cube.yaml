friction:
  - {between: [rubber, floor], mu: 0.3, restitution: 0.2}
robots:
  robot:
    model: cube.urdf
    sensors:
      imu: {type: imu, link: cube}  # the logs give the spin in the cube's axes
