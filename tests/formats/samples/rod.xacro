<?xml version="1.0"?>
<robot name="rod" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="mass" default="1.5"/>
  <xacro:property name="length" value="0.25"/>
  <xacro:macro name="part" params="name scale:=1">
    <link name="${name}">
      <inertial>
        <origin xyz="0 0 ${-length / 2}"/>
        <mass value="${$(arg mass) * scale}"/>
        <inertia ixx="0.01" iyy="0.01" izz="0.002"/>
      </inertial>
    </link>
  </xacro:macro>
  <xacro:part name="upper"/>
  <xacro:part name="lower" scale="0.5"/>
  <joint name="knee" type="revolute">
    <parent link="upper"/>
    <child link="lower"/>
    <limit lower="${-pi / 2}" upper="0.5" effort="20" velocity="8"/>
  </joint>
</robot>
