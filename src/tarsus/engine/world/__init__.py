"""Finds where bodies touch each other and the terrain. It is compiled only for scenes in which they can.

`search` lists the stages. The flat ground is not its business: `engine/collision.py` finds that.
"""
