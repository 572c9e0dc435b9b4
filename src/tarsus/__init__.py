"""Tarsus simulates legged robots as the hardware really is.

The names below are the public interface. They are imported on first use, so the command line starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tarsus.errors import SimulationError, TarsusError, TarsusWarning

if TYPE_CHECKING:
    from tarsus.engine import Dynamics
    from tarsus.formats import load
    from tarsus.model import terrain_height
    from tarsus.simulation import Commands, Recording, Simulator
    from tarsus.simulation.batches.batch import Batch
    from tarsus.simulation.checking import check
    from tarsus.simulation.environments import make_env, make_vector_env
    from tarsus.simulation.new_scene import new_scene
    from tarsus.studies import compare, fit_beam, size
    from tarsus.studies.friction_learning import load_friction, train_friction
    from tarsus.studies.pressing import press_pads
    from tarsus.studies.push_extraction import extract_pushes
    from tarsus.studies.surface_encoding import train_encoder
    from tarsus.studies.virtual_pushes import synthesize_pushes
    from tarsus.view import report_on as report
    from tarsus.view.exporting import export
    from tarsus.view.friction_page import plot_friction
    from tarsus.view.identifying import identify
    from tarsus.view.optimizing import optimize
    from tarsus.view.push_page import plot_pushes
    from tarsus.view.sweeping import sweep
    from tarsus.view.viewer import watch

__version__ = "0.1.0"
__all__ = [
    "Batch",
    "Commands",
    "Dynamics",
    "Recording",
    "SimulationError",
    "Simulator",
    "TarsusError",
    "TarsusWarning",
    "check",
    "compare",
    "export",
    "extract_pushes",
    "fit_beam",
    "identify",
    "load",
    "load_friction",
    "make_env",
    "make_vector_env",
    "new_scene",
    "optimize",
    "plot_friction",
    "plot_pushes",
    "press_pads",
    "report",
    "size",
    "sweep",
    "synthesize_pushes",
    "terrain_height",
    "train_encoder",
    "train_friction",
    "watch",
]

_HOMES = {
    "Batch": "simulation.batches.batch.Batch",
    "Commands": "simulation.commands.Commands",
    "Dynamics": "engine.Dynamics",
    "Recording": "simulation.Recording",
    "Simulator": "simulation.simulator.Simulator",
    "check": "simulation.checking.check",
    "compare": "studies.comparison.compare",
    "export": "view.exporting.export",
    "extract_pushes": "studies.push_extraction.extract_pushes",
    "fit_beam": "studies.fit_beam",
    "identify": "view.identifying.identify",
    "load": "formats.load",
    "load_friction": "studies.friction_learning.load_friction",
    "make_env": "simulation.environments.make_env",
    "make_vector_env": "simulation.environments.make_vector_env",
    "new_scene": "simulation.new_scene.new_scene",
    "optimize": "view.optimizing.optimize",
    "plot_friction": "view.friction_page.plot_friction",
    "plot_pushes": "view.push_page.plot_pushes",
    "press_pads": "studies.pressing.press_pads",
    "report": "view.report_on",
    "size": "studies.size",
    "sweep": "view.sweeping.sweep",
    "synthesize_pushes": "studies.virtual_pushes.synthesize_pushes",
    "terrain_height": "model.terrain_height",
    "train_encoder": "studies.surface_encoding.train_encoder",
    "train_friction": "studies.friction_learning.train_friction",
    "watch": "view.viewer.watch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tarsus' has no attribute '{name}'")
    module, attribute = _HOMES[name].rsplit(".", 1)
    globals()[name] = getattr(import_module(f"tarsus.{module}"), attribute)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
