"""The QGIS script, really running segment.

Small stand-ins take the place of `qgis.core`, so this checks the script's own logic, and not its use of QGIS.
"""

import os
import runpy
import shlex
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import segment
from segment.base.methods import INDICES
from segment.base.options import FitOptions
from tests import scenes

CHECKOUT = Path(__file__).parents[2]


class ProcessingError(Exception):
    pass


class Field:
    def __init__(self, name, *details, **options):
        self.name = name


class Algorithm:
    """Gives a script the values of the fields that it declared."""

    def __init__(self):
        self.declared = []

    def addParameter(self, field):
        self.declared.append(field.name)

    def addOutput(self, output):
        pass

    def parameterAsString(self, parameters, name, context):
        assert name in self.declared
        if parameters[name] == "TEMPORARY_OUTPUT":
            return tempfile.mkdtemp(dir=os.curdir)
        return parameters[name]

    parameterAsEnum = parameterAsString
    parameterAsRasterLayer = parameterAsString


class Context:
    def __init__(self):
        self.layers = {}

    @staticmethod
    def LayerDetails(title, project, output):
        return SimpleNamespace(title=title)

    def project(self):
        return None

    def addLayerToLoadOnCompletion(self, path, details):
        self.layers[path] = details.title


@pytest.fixture
def script(monkeypatch):
    """The names that the script defines."""
    core = SimpleNamespace(
        QgsProcessingAlgorithm=Algorithm,
        QgsProcessingContext=Context,
        QgsProcessingException=ProcessingError,
        QgsProcessingOutputRasterLayer=Field,
        QgsProcessingParameterEnum=Field,
        QgsProcessingParameterFolderDestination=Field,
        QgsProcessingParameterRasterLayer=Field,
        QgsProcessingParameterString=Field,
    )
    monkeypatch.setitem(sys.modules, "qgis.core", core)
    return runpy.run_path(str(CHECKOUT / "integrations" / "segment_processing.py"))


@pytest.fixture
def program(tmp_path):
    """A command that runs this checkout's segment."""
    path = tmp_path / "segment"
    python = shlex.quote(sys.executable)
    checkout = shlex.quote(str(CHECKOUT))
    path.write_text(f'#!/bin/sh\nPYTHONPATH={checkout} exec {python} -m segment "$@"\n')
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def process(script, program, scene, tmp_path):
    """Run the algorithm with some fields changed. Return its outputs, and the titles of the layers to load."""

    def run(cancelled=False, **changed):
        fields = {
            "SCENE": SimpleNamespace(source=lambda: scene, name=lambda: "Fields"),
            "INDEX": 0,
            "K": "",
            "OPTIONS": "",
            "COMMAND": program,
            "FOLDER": str(tmp_path / "my maps"),
        }
        feedback = SimpleNamespace(isCanceled=lambda: cancelled, pushInfo=print)
        context = Context()
        algorithm = script["Segment"]().createInstance()
        algorithm.initAlgorithm()
        outputs = algorithm.processAlgorithm(fields | changed, context, feedback)
        return outputs, context.layers

    return run


def test_it_offers_our_indices_with_the_default_first(script):
    assert script["INDICES"] == list(INDICES)
    assert script["INDICES"][0] == FitOptions().index


def test_it_passes_each_field_on_and_loads_the_labels(script, process, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path / "qgis"))  # No Python starts with this.
    outputs, layers = process(INDEX=script["INDICES"].index("xb"), K="3", OPTIONS="--labels-only")

    folder = tmp_path / "my maps"
    labels = str(folder / "scene_labels.tif")
    assert outputs == {"LABELS": labels, "FOLDER": str(folder)}
    assert layers == {labels: "Fields, 3 classes"}
    assert scenes.read(labels).max() == 3
    assert segment.Model.load(folder / "scene_model.json").evidence.index == "xb"
    assert not (folder / "scene_report.html").exists()


def test_the_temporary_folder_that_it_returns_is_the_one_written(process, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outputs, _ = process(K="3", OPTIONS="--labels-only", FOLDER="TEMPORARY_OUTPUT")
    assert Path(outputs["FOLDER"], "scene_labels.tif").samefile(outputs["LABELS"])


def test_a_refusal_is_raised_with_its_message(process):
    with pytest.raises(ProcessingError, match=r"absent\.tif does not exist"):
        process(OPTIONS="--mask absent.tif")


def test_a_missing_command_asks_for_its_path(process, tmp_path):
    with pytest.raises(ProcessingError, match="Give its full path"):
        process(COMMAND=str(tmp_path / "absent"))


def test_cancelling_ends_a_command_that_would_not_and_loads_nothing(process, program):
    Path(program).write_text("#!/bin/sh\nexec tail -f /dev/null\n")
    outputs, layers = process(cancelled=True)
    assert outputs == {}
    assert layers == {}
