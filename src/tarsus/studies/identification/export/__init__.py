"""Exports a fit as an MJCF file, with the error that this simpler model has.

`plain` reduces a robot's drives to what MJCF can hold. `refitting` adjusts that model to the fit's logs and
scores it, and `exporting` is the entry point.
"""

from tarsus.studies.identification.export.exporting import export_fit

__all__ = ["export_fit"]
