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

INDICES = ["sym", "ps", "i", "fvq", "xb", "hcvi"]
# These point at QGIS's own Python, GDAL and PROJ, which are not the ones that segment was installed with.
QGIS_VARIABLES = {"PYTHONHOME", "PYTHONPATH", "GDAL_DATA", "GDAL_DRIVER_PATH", "PROJ_DATA", "PROJ_LIB"}


class Segment(QgsProcessingAlgorithm):
    def name(self):
        return "segment"

    def displayName(self):
        return "Land-cover map (segment)"

    def shortHelpString(self):
        return "Turns a multiband scene into a land-cover map with no training data."

    def createInstance(self):
        return Segment()

    def initAlgorithm(self, config=None):
        self.addParameter(QgsProcessingParameterRasterLayer("SCENE", "Scene"))
        self.addParameter(QgsProcessingParameterEnum("INDEX", "Index that chooses K", INDICES, defaultValue=0))
        self.addParameter(QgsProcessingParameterString("K", "K, or a range such as 2-16", optional=True))
        self.addParameter(QgsProcessingParameterString("OPTIONS", "More options, such as --sieve 10", optional=True))
        self.addParameter(
            QgsProcessingParameterString("COMMAND", "The segment command", shutil.which("segment") or "segment")
        )
        self.addParameter(QgsProcessingParameterFolderDestination("FOLDER", "Output folder"))
        self.addOutput(QgsProcessingOutputRasterLayer("LABELS", "Labels"))

    def processAlgorithm(self, parameters, context, feedback):
        def text(name):
            return self.parameterAsString(parameters, name, context)

        scene = self.parameterAsRasterLayer(parameters, "SCENE", context)
        if scene is None:
            raise QgsProcessingException(self.invalidRasterError(parameters, "SCENE"))
        words = [text("COMMAND"), "--json", "--index", INDICES[self.parameterAsEnum(parameters, "INDEX", context)]]
        words += ["-k", text("K")] if text("K") else []
        words += [*shlex.split(text("OPTIONS").replace("\\", "/")), "-o", text("FOLDER"), "--", scene.source()]
        output = self._run(words, feedback)
        if feedback.isCanceled():
            return {}
        result = json.loads(output)
        labels = os.path.abspath(result["outputs"]["labels"])
        details = QgsProcessingContext.LayerDetails(
            f"{scene.name()}, {result['k']} classes", context.project(), "LABELS"
        )
        details.forceName = True
        context.addLayerToLoadOnCompletion(labels, details)
        return {"LABELS": labels, "FOLDER": text("FOLDER")}

    def _run(self, words, feedback):
        environment = {key: value for key, value in os.environ.items() if key not in QGIS_VARIABLES}
        try:
            process = subprocess.Popen(
                words,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment | {"PYTHONUTF8": "1"},
                encoding="utf-8",
            )
        except OSError as error:
            raise QgsProcessingException(f"{words[0]} does not run ({error.strerror}). Give its full path.") from None
        while True:
            try:
                output, notes = process.communicate(timeout=0.2)
                break
            except subprocess.TimeoutExpired:
                if feedback.isCanceled():
                    process.terminate()
        feedback.pushInfo(notes)
        if process.returncode and not feedback.isCanceled():
            raise QgsProcessingException(notes.strip().rpartition("\n")[2])
        return output
