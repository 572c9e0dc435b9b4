"""Loads a study from a study file, or from the name of a bundled one."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tarsus.errors import TarsusError, suggest
from tarsus.formats.common.files import nearest_file, read_text
from tarsus.formats.common.paths import Locator
from tarsus.formats.common.validation import check_version, validate
from tarsus.formats.common.yaml_tree import parse_yaml
from tarsus.formats.scenes.overrides import apply_overrides
from tarsus.formats.scenes.scene_file import EXAMPLES, MAX_SIZE, example_names
from tarsus.model.base.section import KeyPath, Source
from tarsus.model.studies.goals import Goal
from tarsus.model.studies.identification import FittedParameter, IdentificationStudy
from tarsus.model.studies.study import Parameter, Study
from tarsus.user_paths import user_path

VERSION = 1
MAX_PARAMETERS = 200
STUDIES = EXAMPLES / "studies"


def load_study(source: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Study:
    """Load and check a study, and make the paths of its files absolute.

    Args:
        source: the path of a study file, or the name of a bundled study.
        overrides: values that replace the study file's, by dotted path.

    Raises:
        TarsusError: if the file is missing or invalid, or its scene cannot be found.
    """
    path = _find(os.fspath(source))
    data, lines = parse_yaml(read_text(path, MAX_SIZE), str(path))
    if not isinstance(data, dict) or "robots" in data:
        what = "is a scene" if isinstance(data, dict) else "is empty" if data is None else "is not a study"
        raise TarsusError(
            f"This file {what}. A study has the keys scene, parameters and measures.", str(path)
        )
    origin = Source(str(path), lines, apply_overrides(data, overrides or {}))
    check_version(data, origin, "study", VERSION)
    kind = IdentificationStudy if "identify" in data else Study
    study = validate(kind, data, origin).with_source(origin)
    _check_parameters(study)
    _check_measure_names(study)
    locator = Locator(path.parent)
    parameters = {
        name: _with_choices_found(parameter, locator) for name, parameter in study.parameters.items()
    }
    if study.optimize is not None:
        confirm = _with_files_found(study.optimize.confirm, locator)
        study = study.replace(optimize=study.optimize.replace(confirm=confirm))
    return study.replace(
        scene=_scene(study, locator), set=_with_files_found(study.set, locator), parameters=parameters
    )


def study_names() -> list[str]:
    """Return the names of the bundled studies, which `load_study` accepts in place of a path."""
    return sorted(path.stem for path in STUDIES.glob("*.yaml"))


def scene_paths(study: Study) -> Iterator[tuple[str, KeyPath]]:
    """Yield each dotted scene path that a parameter sets, with the key of the study file that gives it."""
    for name, parameter in study.parameters.items():
        for place, target in enumerate(parameter.targets(name)):
            key = ("paths", place) if parameter.paths else ("path",) if parameter.path else ()
            yield target.path, ("parameters", name, *key)


def _find(source: str) -> Path:
    if os.path.isfile(path := user_path(source)):  # noqa: PTH113 (Path's raises for a name that is too long)
        return path
    if source in study_names():
        return STUDIES / f"{source}.yaml"
    if source.replace("-", "_").isidentifier() and not os.path.lexists(source):
        raise TarsusError(f"There is no such file or bundled study. {suggest(source, study_names())}", source)
    return path


def _check_parameters(study: Study) -> None:
    if len(study.parameters) > MAX_PARAMETERS:
        message = f"There are {len(study.parameters)} parameters. Give at most {MAX_PARAMETERS}."
        raise study.source.error(("parameters",), message)
    owners: dict[tuple[str, str | None], KeyPath] = {}  # by the path, and the group of logs that it is for
    for path, key in scene_paths(study):
        parameter = study.parameters[str(key[1])]
        group = parameter.group if isinstance(parameter, FittedParameter) else None
        if (owner := owners.setdefault((path, group), key)) != key:
            raise study.source.error(key, f'"{owner[1]}" sets {path} already. Keep one of the two.')


def _check_measure_names(study: Study) -> None:
    for name in study.measures:
        if name in study.parameters:
            raise study.source.error(("measures", name), f'A parameter is named "{name}" too. Rename one.')
    for section, goal in (("optimize", study.optimize), ("sweep", study.sweep)):
        for name, key in _named_measures(goal) if goal else ():
            if name not in study.measures:
                message = f'There is no measure "{name}". {suggest(name, study.measures)}'
                raise study.source.error((section, *key), message)


def _named_measures(goal: Goal) -> Iterator[tuple[str, KeyPath]]:
    if goal.maximize is not None or goal.minimize is not None:
        yield goal.objective, (goal.goal,)
    yield from ((name, ("constraints", name)) for name in goal.constraints)


def _scene(study: Study, locator: Locator) -> str:
    if found := locator.file(study.scene):
        return str(found)
    if study.scene in example_names():
        return str(EXAMPLES / f"{study.scene}.yaml")
    if study.scene.replace("-", "_").isidentifier():
        cure = suggest(study.scene, example_names())
    else:
        cure = f"Paths start at {locator.folder}. {nearest_file(locator.folder / study.scene)}"
    raise study.source.error(("scene",), f'There is no file or example "{study.scene}". {cure}')


def _with_choices_found(parameter: Parameter, locator: Locator) -> Parameter:
    if (choices := parameter.values) is None or choices.are_numbers:
        return parameter
    return parameter.replace(values=replace(choices, settings=_with_files_found(choices.settings, locator)))


def _with_files_found(value: Any, locator: Locator) -> Any:
    """Replace each text that names a file beside the study by that file's absolute path."""
    if isinstance(value, dict):
        return {key: _with_files_found(item, locator) for key, item in value.items()}
    if isinstance(value, str) and Path(value).suffix and (found := locator.file(value)):
        return str(found)
    return value
