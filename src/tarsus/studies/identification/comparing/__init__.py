"""Compares a finished run with a log, and fits no parameter.

`against` makes the comparison, and `alignment` finds the offset between the two clocks.
"""
