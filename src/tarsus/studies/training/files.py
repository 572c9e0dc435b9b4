"""The output folder of a training: the policy, the scene that runs it, the page and the checkpoint."""

import re
from pathlib import Path

from tarsus.formats.common.files import atomic_path
from tarsus.formats.scenes.copy import write_scene_copy
from tarsus.learning.training.onnx_export import PRODUCER, policy_model
from tarsus.learning.training.plan import Plan
from tarsus.studies.training.checkpoint import Checkpoint
from tarsus.user_paths import make_writable_folder, refuse_other_kinds, refuse_to_overwrite, starts_with

_HEADING = "This scene runs the policy that `tarsus train` learnt"


class TrainingFolder:
    """The paths of the output files. It refuses to overwrite files that a training did not write."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self._plan = plan
        self.policy, self.scene = folder / "policy.onnx", folder / "scene.yaml"
        self.page, self.checkpoint = folder / "report.html", folder / "checkpoint.npz"
        make_writable_folder(folder)
        refuse_to_overwrite(self.scene, plan.file, *plan.scene.source.inherited.values())
        refuse_other_kinds(self.scene, "a trained scene", starts_with(re.escape(f"# {_HEADING}").encode()))
        refuse_other_kinds(self.policy, "a policy", starts_with(rb"(?s).{4}" + PRODUCER.encode()))

    def write(self, checkpoint: Checkpoint) -> None:
        """Write the checkpoint, its policy and the scene."""
        plan = self._plan
        checkpoint.write(self.checkpoint)
        with atomic_path(self.policy) as temporary:
            temporary.write_bytes(policy_model(checkpoint.state))
        ranges = "{} m/s forward, {} m/s to the left and {} rad/s turning left".format(
            *plan.commands.tolist()
        )
        heading = f"{_HEADING} in {plan.file.name}.\nIts commands were {ranges}."
        heading += "\nThe comments below describe the original."
        write_scene_copy(plan.file, plan.changes_to_run(self.policy.resolve()), self.scene, heading)
