<?xml version="1.0"?>
<robot name="cube">
  <link name="cube">
    <inertial>
      <mass value="0.37"/>
      <inertia ixx="0.00081" iyy="0.00081" izz="0.00081" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <!-- The cube is 104.8 mm wide. Its corners are rounded by an estimated 5 mm. -->
    <collision><origin xyz="-0.0474 -0.0474 -0.0474"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="-0.0474 -0.0474 0.0474"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="-0.0474 0.0474 -0.0474"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="-0.0474 0.0474 0.0474"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="0.0474 -0.0474 -0.0474"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="0.0474 -0.0474 0.0474"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="0.0474 0.0474 -0.0474"/><geometry><sphere radius="0.005"/></geometry></collision>
    <collision><origin xyz="0.0474 0.0474 0.0474"/><geometry><sphere radius="0.005"/></geometry></collision>
  </link>
</robot>
