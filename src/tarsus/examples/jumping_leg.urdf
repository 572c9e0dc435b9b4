<?xml version="1.0"?>
<!-- A synthetic leg on a vertical rail. The masses leave out the actuators. -->
<robot name="jumping_leg">
  <link name="world"/>
  <link name="body">
    <inertial><mass value="2.5"/><inertia ixx="0.005" iyy="0.006" izz="0.006" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.04"/><geometry><box size="0.14 0.1 0.1"/></geometry></visual>
  </link>
  <link name="thigh">
    <inertial>
      <origin xyz="0 0 -0.1"/><mass value="0.25"/><inertia ixx="9e-4" iyy="9e-4" izz="3e-5" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.1"/><geometry><cylinder radius="0.015" length="0.2"/></geometry></visual>
  </link>
  <link name="shank">
    <inertial>
      <origin xyz="0 0 -0.1"/><mass value="0.15"/><inertia ixx="5e-4" iyy="5e-4" izz="1e-5" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><origin xyz="0 0 -0.1"/><geometry><cylinder radius="0.01" length="0.2"/></geometry></visual>
    <visual><origin xyz="0 0 -0.2"/><geometry><sphere radius="0.02"/></geometry></visual>
    <collision><origin xyz="0 0 -0.2"/><geometry><sphere radius="0.02"/></geometry></collision>
  </link>
  <joint name="rail" type="prismatic">
    <parent link="world"/><child link="body"/><axis xyz="0 0 1"/>
    <limit lower="0" upper="2" effort="0" velocity="0"/>
  </joint>
  <joint name="hip" type="revolute">
    <parent link="body"/><child link="thigh"/><axis xyz="0 1 0"/>
    <limit lower="-1.6" upper="1.6" effort="0" velocity="0"/>
  </joint>
  <joint name="knee" type="revolute">
    <parent link="thigh"/><child link="shank"/><origin xyz="0 0 -0.2"/><axis xyz="0 1 0"/>
    <limit lower="0" upper="2.7" effort="0" velocity="0"/>
  </joint>
</robot>
