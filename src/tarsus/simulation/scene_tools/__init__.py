"""Tools that help a user to write a scene, without running it.

new_scene          `tarsus.new_scene` writes a first scene for a robot's file
first_controller   chooses that scene's servos and its built-in controller
policy_scene       the part of that scene that runs a policy
observation_guess  chooses observation terms that fit the policy's network
yaml_text          writes keys and comments as YAML
check              `tarsus.check` builds a scene and reports what is suspect
inventory          the summary of a scene's contents that `check` returns
"""
