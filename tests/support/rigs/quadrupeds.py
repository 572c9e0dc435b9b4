"""Synthetic quadrupeds of two-joint legs, as MJCF. Their legs are straight with all joints at zero."""

from support import scenes

_SHANK = """
<body name="{leg}_shank" pos="0 0 -0.15">
  <joint name="{leg}_knee" axis="0 1 0" range="0 2.4"/>
  <geom type="capsule" fromto="0 0 0 0 0 -0.12" size="0.005" mass="0.04"/>
  <geom pos="0 0 -0.15" size="0.015" mass="0.01"/>
</body>"""
# A crank at the hip drives the knee through a rod, which hangs on a ball joint. They form a parallelogram.
_ROD = """
<body name="{leg}_crank">
  <joint name="{leg}_drive" axis="0 1 0"/>
  <geom type="capsule" fromto="0 0 0 -0.015 0 0.04" size="0.004" mass="0.02" contype="0" conaffinity="0"/>
  <body name="{leg}_rod" pos="-0.015 0 0.04">
    <joint name="{leg}_ball" type="ball" damping="1e-4"/>
    <geom type="capsule" fromto="0 0 0 0 0 -0.15" size="0.003" mass="0.01" contype="0" conaffinity="0"/>
  </body>
</body>"""
_TAIL = """
<body name="tail" pos="-0.2 0 0">
  <joint name="tail" axis="0 1 0"/><geom type="capsule" fromto="0 0 0 {tip}" size="0.005" mass="0.05"/>
</body>"""
_HIPS = {"fl": "0.2 0.12", "fr": "0.2 -0.12", "hl": "-0.2 0.12", "hr": "-0.2 -0.12"}


def quadruped(rods=False, tail="-0.2 0 0"):
    """Write the robot, whose tail ends at `tail`, and return its path."""
    limbs = "".join(
        f'<body name="{leg}_thigh" pos="{place} 0"><joint name="{leg}_hip" axis="0 1 0"/>'
        '<geom type="capsule" fromto="0 0 0 0 0 -0.15" size="0.008" mass="0.1"/>'
        f"{(_SHANK + _ROD * rods).format(leg=leg)}</body>"
        for leg, place in _HIPS.items()
    )
    driven = ["tail", *(f"{leg}_{joint}" for leg in _HIPS for joint in ("hip", "drive" if rods else "knee"))]
    motors = "".join(f'<motor joint="{joint}" ctrlrange="-12 12"/>' for joint in driven)
    pins = "".join(f'<connect body1="{leg}_rod" body2="{leg}_shank" anchor="0 0 -0.15"/>' for leg in _HIPS)
    return scenes.write(
        '<mujoco><compiler angle="radian"/><worldbody><body name="trunk" pos="0 0 0.4"><freejoint/>'
        f'<geom type="box" size="0.2 0.1 0.025" mass="4"/>{limbs}{_TAIL.format(tip=tail)}</body></worldbody>'
        f"<equality>{pins * rods}</equality><actuator>{motors}</actuator></mujoco>",
        ".xml",
    )
