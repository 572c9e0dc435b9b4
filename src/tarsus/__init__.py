"""Tarsus simulates legged robots as the hardware really is.

The names below are the public interface. They are imported on first use, so the command line starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tarsus.errors import SimulationError, TarsusError, TarsusWarning
from tarsus.version import __version__ as __version__

if TYPE_CHECKING:
    from tarsus import hooks
    from tarsus.api.export import export
    from tarsus.api.friction import plot_friction
    from tarsus.api.hardware import hardware
    from tarsus.api.report import report
    from tarsus.api.studies.compare import compare
    from tarsus.api.studies.excite import excite
    from tarsus.api.studies.identify import identify
    from tarsus.api.studies.margins import margins
    from tarsus.api.studies.optimize import optimize
    from tarsus.api.studies.size import size
    from tarsus.api.studies.sweep import sweep
    from tarsus.api.studies.train import train
    from tarsus.api.summarize import summarize
    from tarsus.api.watch import watch
    from tarsus.dynamics.interface import Dynamics
    from tarsus.formats.scenes.scene_file import load
    from tarsus.learning.environments import make_env, make_vector_env
    from tarsus.learning.environments.randomization import Offset, Scale, Uniform
    from tarsus.model.resolve.terrain import terrain_height
    from tarsus.recording.recording import Recording
    from tarsus.simulation.batches.batch import Batch
    from tarsus.simulation.commands import Commands
    from tarsus.simulation.scene_tools.check import check
    from tarsus.simulation.scene_tools.new_scene import new_scene
    from tarsus.simulation.simulator import Simulator
    from tarsus.studies.friction.learning import load_friction, train_friction
    from tarsus.studies.friction.push_extraction import extract_pushes
    from tarsus.studies.friction.surface_encoding import train_encoder
    from tarsus.studies.friction.virtual_pushes import synthesize_pushes
    from tarsus.studies.hardware.beam_fit import fit_beam
    from tarsus.studies.hardware.pressing import press_pads
    from tarsus.view.pages.friction.push_page import plot_pushes

__all__ = [
    "Batch",
    "Commands",
    "Dynamics",
    "Offset",
    "Recording",
    "Scale",
    "SimulationError",
    "Simulator",
    "TarsusError",
    "TarsusWarning",
    "Uniform",
    "check",
    "compare",
    "excite",
    "export",
    "extract_pushes",
    "fit_beam",
    "hardware",
    "hooks",
    "identify",
    "load",
    "load_friction",
    "make_env",
    "make_vector_env",
    "margins",
    "new_scene",
    "optimize",
    "plot_friction",
    "plot_pushes",
    "press_pads",
    "report",
    "size",
    "summarize",
    "sweep",
    "synthesize_pushes",
    "terrain_height",
    "train",
    "train_encoder",
    "train_friction",
    "watch",
]

# Where each public name is defined, relative to this package.
_HOMES = {
    "Batch": "simulation.batches.batch.Batch",
    "Commands": "simulation.commands.Commands",
    "Dynamics": "dynamics.interface.Dynamics",
    "Offset": "learning.environments.randomization.Offset",
    "Recording": "recording.recording.Recording",
    "Scale": "learning.environments.randomization.Scale",
    "Simulator": "simulation.simulator.Simulator",
    "Uniform": "learning.environments.randomization.Uniform",
    "check": "simulation.scene_tools.check.check",
    "compare": "api.studies.compare.compare",
    "excite": "api.studies.excite.excite",
    "export": "api.export.export",
    "extract_pushes": "studies.friction.push_extraction.extract_pushes",
    "fit_beam": "studies.hardware.beam_fit.fit_beam",
    "hardware": "api.hardware.hardware",
    "identify": "api.studies.identify.identify",
    "load": "formats.scenes.scene_file.load",
    "load_friction": "studies.friction.learning.load_friction",
    "make_env": "learning.environments.make_env",
    "make_vector_env": "learning.environments.make_vector_env",
    "margins": "api.studies.margins.margins",
    "new_scene": "simulation.scene_tools.new_scene.new_scene",
    "optimize": "api.studies.optimize.optimize",
    "plot_friction": "api.friction.plot_friction",
    "plot_pushes": "view.pages.friction.push_page.plot_pushes",
    "press_pads": "studies.hardware.pressing.press_pads",
    "report": "api.report.report",
    "size": "api.studies.size.size",
    "summarize": "api.summarize.summarize",
    "sweep": "api.studies.sweep.sweep",
    "synthesize_pushes": "studies.friction.virtual_pushes.synthesize_pushes",
    "terrain_height": "model.resolve.terrain.terrain_height",
    "train": "api.studies.train.train",
    "train_encoder": "studies.friction.surface_encoding.train_encoder",
    "train_friction": "studies.friction.learning.train_friction",
    "watch": "api.watch.watch",
}


def __getattr__(name: str) -> Any:
    if name == "hooks":
        return import_module("tarsus.hooks")
    if name not in _HOMES:
        raise AttributeError(f"module 'tarsus' has no attribute '{name}'")
    module, attribute = _HOMES[name].rsplit(".", 1)
    globals()[name] = getattr(import_module(f"tarsus.{module}"), attribute)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
