"""A scene compiled to flat tables, and the kernels that step it: tree, joints, contact, sensors.

`build` makes the tables that `*_tables` declare; `step` lists the stages of a step; `outputs` reads them.
Kernels elsewhere are written with `jit`, `rows` and `vectors`.
"""

from tarsus.engine.build import DEFAULT_STEP, Compiled, compile_scene
from tarsus.engine.build_attachments import SPARE_PUSHES
from tarsus.engine.build_beams import step_for_beams
from tarsus.engine.bundles import Pinned, bundle
from tarsus.engine.calls import address_of, call
from tarsus.engine.channels import EVERYTHING, PEAKS, POSES, SENSES, Output
from tarsus.engine.dynamics import Dynamics
from tarsus.engine.instruments import Instruments, measure
from tarsus.engine.jit import entry, inline, kernel, prepared
from tarsus.engine.model_tables import Model
from tarsus.engine.outputs import write_outputs
from tarsus.engine.peaks import track_peaks
from tarsus.engine.rows import Constant, Row, Table, state_bytes, table, table_of
from tarsus.engine.state_tables import CROWDED, RUNNING, BodyState, State
from tarsus.engine.step import take_substep
from tarsus.engine.work_tables import Work
from tarsus.engine.world.tables import World

__all__ = [
    "CROWDED",
    "DEFAULT_STEP",
    "EVERYTHING",
    "PEAKS",
    "POSES",
    "RUNNING",
    "SENSES",
    "SPARE_PUSHES",
    "BodyState",
    "Compiled",
    "Constant",
    "Dynamics",
    "Instruments",
    "Model",
    "Output",
    "Pinned",
    "Row",
    "State",
    "Table",
    "Work",
    "World",
    "address_of",
    "bundle",
    "call",
    "compile_scene",
    "entry",
    "inline",
    "kernel",
    "measure",
    "prepared",
    "state_bytes",
    "step_for_beams",
    "table",
    "table_of",
    "take_substep",
    "track_peaks",
    "write_outputs",
]
