<?xml version="1.0"?>
<!-- An invented six-legged robot of 2.1 kg. No such robot was built or measured: its masses are estimates, each link
     has the inertia of a uniform box, and its joints have the limits of a fast hobby servo, 1.8 N m and 18 rad/s.
     With all joints at zero, the thighs are level and the shanks vertical. A positive hip or knee lifts the foot. -->
<robot name="hexapod">
  <material name="shell"><color rgba="0.85 0.87 0.9 1"/></material>
  <material name="servo"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="limb"><color rgba="0.9 0.45 0.12 1"/></material>
  <link name="body">
    <inertial><origin xyz="0 0 0"/><mass value="0.9"/><inertia ixx="0.00142" iyy="0.00522" izz="0.00634" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0"/><geometry><box size="0.26 0.13 0.045"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 0"/><geometry><box size="0.26 0.13 0.045"/></geometry></collision>
    <visual><origin xyz="0.135 0 0.005"/><geometry><box size="0.02 0.05 0.02"/></geometry><material name="servo"/></visual>
  </link>

  <link name="left_front_coxa">
    <inertial><origin xyz="0.025 0 0"/><mass value="0.08"/><inertia ixx="1.48e-05" iyy="2.73e-05" izz="2.08e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry></collision>
  </link>
  <link name="left_front_thigh">
    <inertial><origin xyz="0.05 0 0"/><mass value="0.09"/><inertia ixx="9.38e-06" iyy="7.97e-05" izz="7.97e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry><material name="limb"/></visual>
    <collision><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry></collision>
  </link>
  <link name="left_front_shank">
    <inertial><origin xyz="0 0 -0.06"/><mass value="0.03"/><inertia ixx="4.94e-05" iyy="4.94e-05" izz="7.2e-07" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry></collision>
    <visual><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry></collision>
  </link>
  <joint name="left_front_swing" type="revolute">
    <parent link="body"/><child link="left_front_coxa"/><origin xyz="0.12 0.06 0" rpy="0 0 0.872664626"/><axis xyz="0 0 1"/>
    <limit lower="-0.8" upper="0.8" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="left_front_hip" type="revolute">
    <parent link="left_front_coxa"/><child link="left_front_thigh"/><origin xyz="0.04 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.4" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="left_front_knee" type="revolute">
    <parent link="left_front_thigh"/><child link="left_front_shank"/><origin xyz="0.09 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.1" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>

  <link name="right_front_coxa">
    <inertial><origin xyz="0.025 0 0"/><mass value="0.08"/><inertia ixx="1.48e-05" iyy="2.73e-05" izz="2.08e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry></collision>
  </link>
  <link name="right_front_thigh">
    <inertial><origin xyz="0.05 0 0"/><mass value="0.09"/><inertia ixx="9.38e-06" iyy="7.97e-05" izz="7.97e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry><material name="limb"/></visual>
    <collision><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry></collision>
  </link>
  <link name="right_front_shank">
    <inertial><origin xyz="0 0 -0.06"/><mass value="0.03"/><inertia ixx="4.94e-05" iyy="4.94e-05" izz="7.2e-07" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry></collision>
    <visual><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry></collision>
  </link>
  <joint name="right_front_swing" type="revolute">
    <parent link="body"/><child link="right_front_coxa"/><origin xyz="0.12 -0.06 0" rpy="0 0 -0.872664626"/><axis xyz="0 0 1"/>
    <limit lower="-0.8" upper="0.8" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="right_front_hip" type="revolute">
    <parent link="right_front_coxa"/><child link="right_front_thigh"/><origin xyz="0.04 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.4" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="right_front_knee" type="revolute">
    <parent link="right_front_thigh"/><child link="right_front_shank"/><origin xyz="0.09 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.1" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>

  <link name="left_middle_coxa">
    <inertial><origin xyz="0.025 0 0"/><mass value="0.08"/><inertia ixx="1.48e-05" iyy="2.73e-05" izz="2.08e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry></collision>
  </link>
  <link name="left_middle_thigh">
    <inertial><origin xyz="0.05 0 0"/><mass value="0.09"/><inertia ixx="9.38e-06" iyy="7.97e-05" izz="7.97e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry><material name="limb"/></visual>
    <collision><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry></collision>
  </link>
  <link name="left_middle_shank">
    <inertial><origin xyz="0 0 -0.06"/><mass value="0.03"/><inertia ixx="4.94e-05" iyy="4.94e-05" izz="7.2e-07" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry></collision>
    <visual><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry></collision>
  </link>
  <joint name="left_middle_swing" type="revolute">
    <parent link="body"/><child link="left_middle_coxa"/><origin xyz="0 0.075 0" rpy="0 0 1.570796327"/><axis xyz="0 0 1"/>
    <limit lower="-0.8" upper="0.8" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="left_middle_hip" type="revolute">
    <parent link="left_middle_coxa"/><child link="left_middle_thigh"/><origin xyz="0.04 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.4" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="left_middle_knee" type="revolute">
    <parent link="left_middle_thigh"/><child link="left_middle_shank"/><origin xyz="0.09 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.1" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>

  <link name="right_middle_coxa">
    <inertial><origin xyz="0.025 0 0"/><mass value="0.08"/><inertia ixx="1.48e-05" iyy="2.73e-05" izz="2.08e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry></collision>
  </link>
  <link name="right_middle_thigh">
    <inertial><origin xyz="0.05 0 0"/><mass value="0.09"/><inertia ixx="9.38e-06" iyy="7.97e-05" izz="7.97e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry><material name="limb"/></visual>
    <collision><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry></collision>
  </link>
  <link name="right_middle_shank">
    <inertial><origin xyz="0 0 -0.06"/><mass value="0.03"/><inertia ixx="4.94e-05" iyy="4.94e-05" izz="7.2e-07" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry></collision>
    <visual><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry></collision>
  </link>
  <joint name="right_middle_swing" type="revolute">
    <parent link="body"/><child link="right_middle_coxa"/><origin xyz="0 -0.075 0" rpy="0 0 -1.570796327"/><axis xyz="0 0 1"/>
    <limit lower="-0.8" upper="0.8" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="right_middle_hip" type="revolute">
    <parent link="right_middle_coxa"/><child link="right_middle_thigh"/><origin xyz="0.04 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.4" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="right_middle_knee" type="revolute">
    <parent link="right_middle_thigh"/><child link="right_middle_shank"/><origin xyz="0.09 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.1" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>

  <link name="left_hind_coxa">
    <inertial><origin xyz="0.025 0 0"/><mass value="0.08"/><inertia ixx="1.48e-05" iyy="2.73e-05" izz="2.08e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry></collision>
  </link>
  <link name="left_hind_thigh">
    <inertial><origin xyz="0.05 0 0"/><mass value="0.09"/><inertia ixx="9.38e-06" iyy="7.97e-05" izz="7.97e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry><material name="limb"/></visual>
    <collision><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry></collision>
  </link>
  <link name="left_hind_shank">
    <inertial><origin xyz="0 0 -0.06"/><mass value="0.03"/><inertia ixx="4.94e-05" iyy="4.94e-05" izz="7.2e-07" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry></collision>
    <visual><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry></collision>
  </link>
  <joint name="left_hind_swing" type="revolute">
    <parent link="body"/><child link="left_hind_coxa"/><origin xyz="-0.12 0.06 0" rpy="0 0 2.268928028"/><axis xyz="0 0 1"/>
    <limit lower="-0.8" upper="0.8" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="left_hind_hip" type="revolute">
    <parent link="left_hind_coxa"/><child link="left_hind_thigh"/><origin xyz="0.04 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.4" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="left_hind_knee" type="revolute">
    <parent link="left_hind_thigh"/><child link="left_hind_shank"/><origin xyz="0.09 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.1" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>

  <link name="right_hind_coxa">
    <inertial><origin xyz="0.025 0 0"/><mass value="0.08"/><inertia ixx="1.48e-05" iyy="2.73e-05" izz="2.08e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0.025 0 0"/><geometry><box size="0.05 0.025 0.04"/></geometry></collision>
  </link>
  <link name="right_hind_thigh">
    <inertial><origin xyz="0.05 0 0"/><mass value="0.09"/><inertia ixx="9.38e-06" iyy="7.97e-05" izz="7.97e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry><material name="limb"/></visual>
    <collision><origin xyz="0.05 0 0"/><geometry><box size="0.1 0.025 0.025"/></geometry></collision>
  </link>
  <link name="right_hind_shank">
    <inertial><origin xyz="0 0 -0.06"/><mass value="0.03"/><inertia ixx="4.94e-05" iyy="4.94e-05" izz="7.2e-07" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.06"/><geometry><box size="0.012 0.012 0.14"/></geometry></collision>
    <visual><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry><material name="servo"/></visual>
    <collision><origin xyz="0 0 -0.14"/><geometry><sphere radius="0.01"/></geometry></collision>
  </link>
  <joint name="right_hind_swing" type="revolute">
    <parent link="body"/><child link="right_hind_coxa"/><origin xyz="-0.12 -0.06 0" rpy="0 0 -2.268928028"/><axis xyz="0 0 1"/>
    <limit lower="-0.8" upper="0.8" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="right_hind_hip" type="revolute">
    <parent link="right_hind_coxa"/><child link="right_hind_thigh"/><origin xyz="0.04 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.4" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
  <joint name="right_hind_knee" type="revolute">
    <parent link="right_hind_thigh"/><child link="right_hind_shank"/><origin xyz="0.09 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-1.1" upper="1.4" effort="1.8" velocity="18"/><dynamics damping="0.005"/>
  </joint>
</robot>
