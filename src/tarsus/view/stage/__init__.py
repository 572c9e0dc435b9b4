"""What is seen of a run at one instant, whatever draws it: the viewer, a video or Foxglove.

A *frame* is a row of numbers, the time first. `frames` reads them; `Stage` turns one into placed meshes
(`bodies`), arrows and markers (`contacts`, `marks`), and a picture of the `soles`. `framing` aims the camera.
"""

from tarsus.view.stage.frames import Frames, RecordedFrames
from tarsus.view.stage.framing import FIELD_OF_VIEW, VIEWS, Framing
from tarsus.view.stage.instances import Instances
from tarsus.view.stage.stage import Layers, Stage

__all__ = ["FIELD_OF_VIEW", "VIEWS", "Frames", "Framing", "Instances", "Layers", "RecordedFrames", "Stage"]
