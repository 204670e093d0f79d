"""The Python API as an editor, a type checker and a script meet it."""

import ast
import doctest
import inspect
import os
import re
import subprocess
import sys
import typing
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import typer

import segment
from segment import errors
from segment.base import methods
from segment.base.options import FinishOptions, FitOptions, ReadOptions, RunOptions
from segment.cli.commands import app
from tests import scenes

FUNCTIONS = (
    segment.run,
    segment.apply,
    segment.run_batch,
    segment.ask,
    segment.teach,
    segment.split,
    segment.edit,
    segment.assess,
    segment.check_points,
    segment.change,
)
DEFAULTS = {
    option.name: option.default
    for record in (ReadOptions, FitOptions, FinishOptions, RunOptions)
    for option in fields(record)
}
NO_OPTIONS = {"scene", "scenes", "tiles", "model", "progress", "on_tile", "quiet", "json", "version"}


def keywords_of(function):
    return set(inspect.signature(function).parameters) - NO_OPTIONS


def flags_of(name):
    return {parameter.name for parameter in typer.main.get_group(app).commands[name].params} - NO_OPTIONS


def test_keywords_flags_and_options_are_the_same():
    assert keywords_of(segment.run) == keywords_of(segment.run_batch) == flags_of("fit") == set(DEFAULTS)
    for name in ("apply", "ask", "teach", "split", "edit", "assess", "check_points", "change"):
        assert keywords_of(getattr(segment, name)) == flags_of(name.replace("_", "-"))
    assert typing.get_args(methods.IndexName) == tuple(methods.INDICES)
    assert typing.get_args(methods.AlgorithmName) == (*methods.ALGORITHMS, "auto")


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_parameter_has_a_type_a_description_and_the_one_default(function):
    described = re.findall(r"(?m)^([a-z_, ]+?)(?: : .*)?$", inspect.getdoc(function))
    described = {name for line in described for name in line.split(", ")}
    types = typing.get_type_hints(function)
    for name, parameter in inspect.signature(function).parameters.items():
        assert name in described
        assert types[name] is not typing.Any
        has_own_default = name in ("n", "browser", "strictness") or (function, name) == (segment.split, "k")
        assert has_own_default or parameter.default in (parameter.empty, None, (), DEFAULTS.get(name))


@pytest.mark.parametrize("documented", [*FUNCTIONS, segment.Model])
def test_the_examples_in_the_docstrings_run(command, documented):
    Path("sample_scenes").symlink_to(scenes.SAMPLES)
    test = doctest.DocTestParser().get_doctest(documented.__doc__, {"segment": segment}, documented.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted and not failed


@pytest.mark.parametrize(
    "keywords",
    [
        {"paper": "no"},
        {"confidence": "yes"},
        {"k": range(2, 9, 3)},
        {"k": 2.5},
        {"resolution": "ten"},
        {"resolution": [10]},
        {"nodata": [0]},
        {"seed": True},
        {"index": "dunn"},
        {"co": 5},
        {"output": 5},
        {"mask": 5},
        {"progress": "bar"},
    ],
)
def test_a_wrongly_typed_keyword_is_named(scene, keywords):
    (name,) = keywords
    with pytest.raises(segment.InputError, match=name) as raised:
        segment.run(scene, **keywords)
    assert "--" not in str(raised.value)


def test_a_mistyped_keyword_is_named(scene):
    with pytest.raises(TypeError, match=r"run\(\) got an unexpected keyword argument 'indx'"):
        segment.run(scene, indx=None)


def test_other_slips_get_input_errors(scene, values, tmp_path):
    result = segment.run(scene, k=3)
    calls = {
        "`output`": lambda: segment.run_batch([scene], None),
        "is not a model": lambda: segment.apply(result, scene),
        "`index` shapes a fit": lambda: segment.run_batch([scene], tmp_path, model=result.model, index="ps"),
        "is a range": lambda: segment.apply(result.model, scene, k="3-4"),
        "read files": lambda: segment.run_batch(values, tmp_path),
        "`overwrite=True`": lambda: result.model.save(scene),
        "`confidence=True`": lambda: result.confidence,
        "is not a path": lambda: segment.assess(values, scene),
    }
    for message, call in calls.items():
        with pytest.raises(segment.InputError, match=message):
            call()


def test_no_message_of_the_library_names_a_flag():
    flag = re.compile(rf"(?<![\w`-])(--({'|'.join(DEFAULTS).replace('_', '-')})|-k|-o)\b(?!=)")
    package = Path(segment.__file__).parent
    # These write commands.
    skipped = {package / "base" / "spelling.py", package / "runs" / "provenance.py", *package.glob("cli/*.py")}
    skipped.add(package / "export" / "commands.py")
    found = []
    for path in set(package.rglob("*.py")) - skipped:
        found += [f"{path.name}: {text}" for text in texts_in(path) if flag.search(text)]
    assert found == []


def texts_in(path):
    """The strings of a module, but for its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return [node.value for node in constants if isinstance(node.value, str)]


def test_mypy_passes_a_right_script_and_finds_each_slip(tmp_path):
    right = [
        "import pathlib, numpy, segment",
        "result = segment.run(pathlib.Path('a.tif'), index='sym', k=(2, 8), bands=[1, 2], mask=numpy.ones((2, 2)))",
        "model = result.model.relabel(merge=[(2, 3)], name={1: 'Sea'})",
        "print(segment.apply(model, ['b.tif'], k=result.k + 1).labels.shape)",
        "print(segment.assess(result, 'points.gpkg').overall_accuracy + 1)",
        "print(segment.run_batch('tiles', 'out', on_tile=lambda tile: print(tile.status)).counts['done'])",
    ]
    slips = [
        "segment.run('a.tif', indx='sym')",
        "segment.run('a.tif', index='dunn')",
        "segment.run('a.tif', paper='no')",
        "segment.run(5)",
        "segment.apply(model, 'a.tif', algorithm='gaps')",
        "segment.runn('a.tif')",
        "result.lables",
    ]
    (tmp_path / "script.py").write_text("\n".join(right + slips))
    environment = os.environ | {"MYPYPATH": str(Path(segment.__file__).parent.parent)}
    mypy = [sys.executable, "-m", "mypy", "--follow-imports=silent", "script.py"]
    ran = subprocess.run(mypy, cwd=tmp_path, env=environment, capture_output=True, text=True)
    faulted = {int(line) for line in re.findall(r"script.py:(\d+): error", ran.stdout)}
    assert faulted == set(range(len(right) + 1, len(right + slips) + 1)), ran.stdout + ran.stderr


def test_importing_and_running_leave_the_process_as_it_was(tmp_path):
    script = f"""
import gc, logging, os, sys, warnings
# What these change is their own business.
import jinja2, matplotlib.figure, numba, pyogrio, rasterio, shapely
import scipy.sparse.csgraph, scipy.special, skimage.measure

def state():
    loggers = [logging.getLogger(name) for name in ("", "segment", "rasterio", "rasterio._env", "rasterio._io")]
    logs = [(logger.level, list(logger.filters), list(logger.handlers)) for logger in loggers]
    return list(warnings.filters), logs, dict(os.environ), gc.get_threshold(), sys.getswitchinterval()

before = state()
import segment
segment.run, segment.Model, segment.indices
assert state() == before
segment.run({str(scenes.OLINDA)!r}, k=3, output="out", polygons=True, sieve=50)
assert state() == before
"""
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")


def test_the_package_and_its_values_show_themselves_briefly(scene):
    assert {"run", "Assessment", "ClassSummary", "UsageError", "indices"} <= set(dir(segment))
    assert all(hasattr(segment, name) for name in dir(segment))
    result = segment.run(scene, k=3)
    assert isinstance(result, segment.Result)
    assert len(repr(result) + repr(result.model)) < 500


def test_progress_counts_up_to_the_total_of_each_activity(scene):
    calls = []
    segment.run(scene, k="2-4", sieve=5, progress=lambda *call: calls.append(call))
    last = {activity: (done, total) for activity, done, total in calls}
    assert list(last) == ["Sampling", "Searching", "Scoring", "Naming", "Labelling", "Sieving"]
    assert last["Searching"] == (3, 3)
    assert last["Labelling"][0] == last["Labelling"][1]


@pytest.mark.parametrize("callback", ["on_tile", "progress"])
def test_an_error_in_a_callback_is_the_callers_own(scene, tmp_path, callback):
    def fail(*arguments):
        if callback == "on_tile" or arguments[0].startswith("Labelling"):
            raise FileNotFoundError("mine")

    with pytest.raises(FileNotFoundError, match="mine"):
        segment.run_batch([scene], tmp_path / "out", k=3, labels_only=True, **{callback: fail})


def test_a_result_never_gives_the_labels_of_a_later_run(scene, tmp_path):
    first = segment.run(scene, k=3, output=tmp_path / "out", labels_only=True)
    segment.run(scene, k=4, output=tmp_path / "out", labels_only=True, overwrite=True)
    with pytest.raises(segment.InputError, match="changed after this result"):
        np.asarray(first.labels)


@pytest.mark.parametrize("output", [None, "out"])
def test_assess_takes_a_result(command, scene, truth, output):
    reference = scenes.write("truth.tif", truth.astype("uint8") + 1)
    result = segment.run(scene, k=4, output=output, labels_only=True)
    assessment = segment.assess(result, reference)
    assert (assessment.overall_accuracy, assessment.observations) == (1, truth.size)


@pytest.mark.parametrize(
    ("keywords", "extra"),
    [({"polygons": True}, "vector"), ({"mask": "area.gpkg"}, "vector"), ({"scheduler": "local"}, "dask")],
)
def test_a_missing_extra_is_named_with_its_install_command(command, scene, monkeypatch, keywords, extra):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    monkeypatch.delitem(sys.modules, "segment.runs.dask_cluster", raising=False)
    with pytest.raises(segment.InputError, match=rf"pip install '\.\[{extra}\]'"):
        segment.run_batch([scene], "out", **keywords)
