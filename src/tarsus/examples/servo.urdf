<?xml version="1.0"?>
<!-- A servo on a stand swings a weight at the end of a light arm. At zero the arm hangs down. -->
<robot name="servo">
  <link name="world">
    <visual>
      <origin xyz="0 0.02 0.09"/>
      <geometry><box size="0.02 0.026 0.18"/></geometry>
    </visual>
  </link>
  <joint name="shaft" type="continuous">
    <parent link="world"/>
    <child link="weight"/>
    <origin xyz="0 0 0.16"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="weight">
    <inertial>
      <origin xyz="0 0 -0.1"/>
      <mass value="0.3"/>
      <inertia ixx="3e-5" iyy="3e-5" izz="3e-5" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.012 0.004 0.1"/></geometry>
    </visual>
    <visual>
      <origin xyz="0 -0.012 -0.1"/>
      <geometry><sphere radius="0.016"/></geometry>
    </visual>
  </link>
</robot>
