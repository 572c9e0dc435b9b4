"""The bundled studies, on a tiny budget."""

import pytest

import tarsus
from tarsus.formats.study_file import study_names


@pytest.mark.parametrize("name", [name for name in study_names() if name.startswith("strider")])
def test_the_result_scene_jumps_as_high_as_the_study_says(name, tmp_path):
    result = tarsus.optimize(name, tmp_path, evaluations=3, workers=1)
    assert (result["start"]["status"], result["failed"]) == ("feasible", 0)
    assert result["best"]["measures"]["height"] >= result["start"]["measures"]["height"] > 10

    height = tarsus.Simulator(tmp_path / "best.yaml").run()["robot/center_of_mass"][:, 2]
    assert 1000 * (height.max() - height[0]) == pytest.approx(result["best"]["measures"]["height"], rel=1e-6)
