"""Measured logs in any format, as named traces in SI units with their own times."""

from tarsus.formats.logs.contents import log_contents
from tarsus.formats.logs.mapping import LogMapping, parse_mapping
from tarsus.formats.logs.opening import is_log
from tarsus.formats.logs.reading import read_log
from tarsus.formats.logs.traces import Log, Trace, longest_step

__all__ = [
    "Log",
    "LogMapping",
    "Trace",
    "is_log",
    "log_contents",
    "longest_step",
    "parse_mapping",
    "read_log",
]
