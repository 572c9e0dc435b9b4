"""Finds where bodies touch each other and the terrain. It is compiled only for scenes in which they can.

`search` lists the stages. The ground plane needs none of them: `engine/collision.py` finds its contacts.
"""
