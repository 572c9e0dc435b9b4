# An invented six-legged robot of 2.1 kg crouches, jumps 5 cm, lands and stands: `tarsus run hexapod`.
# The controller adds ideal servos within the limits of hexapod.urdf, and an IMU. See docs/guides/jumping.md.
robots:
  robot:
    model: hexapod.urdf
    controller: {type: jump, height: 5 cm}  # or {type: squat, depth: 5 cm}, or {type: stand}
