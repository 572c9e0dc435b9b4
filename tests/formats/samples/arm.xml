<mujoco model="arm">
  <compiler angle="degree" autolimits="true"/>
  <option timestep="0.002" gravity="0 0 -9.81"/>
  <default>
    <joint damping="0.1" armature="0.01"/>
    <default class="limb"><geom type="capsule" size="0.02" density="900" friction="0.8 0.005 0.0001"/></default>
  </default>
  <asset>
    <mesh name="tip" vertex="0 0 0  0.1 0 0  0 0.1 0  0 0 0.1" scale="1 1 1"/>
    <hfield name="hill" nrow="2" ncol="2" size="1 1 0.1 0.1" elevation="0 1 1 0"/>
  </asset>
  <worldbody>
    <geom type="plane" size="5 5 0.1"/>
    <geom type="hfield" hfield="hill" pos="3 0 0"/>
    <body name="upper" pos="0 0 1" euler="0 10 0" childclass="limb">
      <freejoint/>
      <inertial pos="0 0 0" mass="1.5" diaginertia="0.01 0.01 0.005"/>
      <geom fromto="0 0 0 0 0 -0.3" contype="1" conaffinity="1"/>
      <site name="imu" quat="1 0 0 0"/>
      <body name="lower" pos="0 0 -0.3" xyaxes="1 0 0 0 1 0">
        <joint name="elbow" axis="0 1 0" range="-90 90" stiffness="2" springref="5"/>
        <geom size="0.02 0.1"/>
        <frame pos="0 0 -0.2" zaxis="0 0 1">
          <body name="hand" axisangle="0 0 1 20">
            <joint name="wrist" type="slide" axis="0 0 1" ref="0.01"/>
            <geom type="mesh" mesh="tip" mass="0.2"/>
            <site name="palm"/>
          </body>
        </frame>
      </body>
    </body>
  </worldbody>
  <contact><exclude body1="upper" body2="hand"/></contact>
  <tendon>
    <fixed name="both"><joint joint="elbow" coef="1"/><joint joint="wrist" coef="0.5"/></fixed>
    <spatial stiffness="10" springlength="0.4"><site site="imu"/><site site="palm"/></spatial>
  </tendon>
  <equality><joint joint1="wrist" joint2="elbow" polycoef="0 0.01 0 0 0"/></equality>
  <actuator><position joint="elbow" kp="50" kv="2" gear="2" forcerange="-10 10"/></actuator>
  <sensor><accelerometer site="imu"/><force site="palm"/></sensor>
  <keyframe><key name="home" qpos="0 0 1 1 0 0 0 0.2 0.012" ctrl="0.4"/></keyframe>
</mujoco>
