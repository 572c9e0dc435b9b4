"""Many copies of a scene, stepped on all cores by the same compiled loop as a single run.

A `Variant` is the scene compiled with one copy's values. `Fleet` holds every copy's memory and steps it,
and `Batch` is what a user holds.
"""
