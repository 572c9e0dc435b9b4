# A frozen sample of a sweep. Never change it.
version: 1
scene: throw.yaml
set: {duration: 1.5}

parameters:
  world:
    path: gravity
    values: {earth: [0, 0, -9.81], mars: [0, 0, -3.71], nowhere: [0, 0]}
  up: {path: robots.robot.velocity.2, values: [3.6 km/h, 2 m/s, 14.4 km/h]}
  forward: {path: robots.robot.velocity.0, min: 1, max: 4, scale: log, points: 2}

measures:
  height: {channel: robot/center_of_mass, component: z, reduce: rise, unit: cm}
  distance: {channel: robot/center_of_mass, component: x, reduce: change}

sweep:
  repeats: 2
  maximize: height
  constraints:
    height: {at_most: 1 m}
    distance: {at_least: 2}
