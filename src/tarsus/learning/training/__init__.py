"""Teaches a legged robot to follow velocity commands, by reinforcement learning in a `Batch`.

Read the modules in this order:

    body          the robot's size, and the gait, gains and ratings that follow from it
    plan          the scene that is trained: its policy's terms, the commands and the randomisation
    mirror        the robot's left-right symmetry
    motion        the true state, which only the reward and the critic see
    rewards       the reward
    episodes      an environment's task with that reward, random commands and pushes
    learner       the networks and PPO; only this module imports PyTorch
    onnx_export   the policy's network as an ONNX model

`tarsus.studies.training` runs a learner for a given time, and keeps its files.
"""
