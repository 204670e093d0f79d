"""A QGIS Processing script that runs the segment command and loads its map. See docs/qgis.md."""

import json
import os
import shlex
import shutil
import subprocess

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputRasterLayer,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)

# QGIS's Python cannot import segment, so its indices are listed again here, the default first.
INDICES = ["sym", "ps", "i", "fvq", "xb", "hcvi"]
# These point at QGIS's own Python, GDAL and PROJ, which are not the ones that segment was installed with.
QGIS_VARIABLES = {"PYTHONHOME", "PYTHONPATH", "GDAL_DATA", "GDAL_DRIVER_PATH", "PROJ_DATA", "PROJ_LIB"}
CANCEL_CHECK_SECONDS = 0.2


class Segment(QgsProcessingAlgorithm):
    """The toolbox entry. QGIS fixes the names of its public methods."""

    def name(self):
        return "segment"

    def displayName(self):
        return "Land-cover map (segment)"

    def shortHelpString(self):
        return "Turns a multiband scene into a land-cover map with no training data."

    def createInstance(self):
        return Segment()

    def initAlgorithm(self, config=None):
        """Declare the fields of the dialog, and the output."""
        command = shutil.which("segment") or "segment"
        fields = [
            QgsProcessingParameterRasterLayer("SCENE", "Scene"),
            QgsProcessingParameterEnum("INDEX", "Index that chooses K", INDICES, defaultValue=0),
            QgsProcessingParameterString("K", "K, or a range such as 2-16", optional=True),
            QgsProcessingParameterString("OPTIONS", "More options, such as --objects 0.5ha", optional=True),
            QgsProcessingParameterString("COMMAND", "The segment command", command),
            QgsProcessingParameterFolderDestination("FOLDER", "Output folder"),
        ]
        for field in fields:
            self.addParameter(field)
        self.addOutput(QgsProcessingOutputRasterLayer("LABELS", "Labels"))

    def processAlgorithm(self, parameters, context, feedback):
        """Map the scene, and have QGIS load the labels when the run ends."""
        scene = self.parameterAsRasterLayer(parameters, "SCENE", context)
        if scene is None:
            raise QgsProcessingException(self.invalidRasterError(parameters, "SCENE"))
        # Asked only once, because QGIS makes up a new temporary folder each time.
        folder = self.parameterAsString(parameters, "FOLDER", context)
        command = [*self._command_with_options(parameters, context), "-o", folder, "--", scene.source()]

        output = run_command(command, feedback)
        if feedback.isCanceled():
            return {}
        result = json.loads(output)
        labels = os.path.abspath(result["outputs"]["labels"])
        load_on_completion(labels, f"{scene.name()}, {result['k']} classes", context)
        return {"LABELS": labels, "FOLDER": folder}

    def _command_with_options(self, parameters, context):
        program = self.parameterAsString(parameters, "COMMAND", context)
        index = INDICES[self.parameterAsEnum(parameters, "INDEX", context)]
        k = self.parameterAsString(parameters, "K", context)
        options = self.parameterAsString(parameters, "OPTIONS", context)

        command = [program, "--json", "--index", index]
        if k:
            command += ["-k", k]
        # shlex would take the backslashes of a Windows path for escapes.
        command += shlex.split(options.replace("\\", "/"))
        return command


def load_on_completion(labels, title, context):
    """Have QGIS add the labels to the project under this title."""
    details = QgsProcessingContext.LayerDetails(title, context.project(), "LABELS")
    details.forceName = True
    context.addLayerToLoadOnCompletion(labels, details)


def run_command(command, feedback):
    """Run segment until it ends or the user cancels, show its notes, and return what it printed."""
    process = start(command)
    while True:
        try:
            output, notes = process.communicate(timeout=CANCEL_CHECK_SECONDS)
            break
        except subprocess.TimeoutExpired:
            if feedback.isCanceled():
                process.terminate()
    feedback.pushInfo(notes)
    if process.returncode != 0 and not feedback.isCanceled():
        last_line = notes.strip().split("\n")[-1]
        raise QgsProcessingException(last_line)
    return output


def start(command):
    """Start a command outside QGIS's environment."""
    environment = {name: value for name, value in os.environ.items() if name not in QGIS_VARIABLES}
    environment["PYTHONUTF8"] = "1"
    try:
        return subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            encoding="utf-8",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # Windows would show a console.
        )
    except OSError as error:
        raise QgsProcessingException(f"{command[0]} does not run ({error.strerror}). Give its full path.") from None
