<?xml version="1.0"?>
<robot name="cube">
  <link name="cube">
    <inertial>
      <mass value="0.37"/>
      <inertia ixx="0.00081" iyy="0.00081" izz="0.00081" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <geometry><box size="0.1048 0.1048 0.1048"/></geometry>
    </collision>
  </link>
</robot>
