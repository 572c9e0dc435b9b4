"""Reinforcement learning on Tarsus scenes.

`environments/` has the Gymnasium environments, and `training/` learns to walk in one of them.
"""
