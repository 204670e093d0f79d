"""Long steps show that they are under way."""

import threading

import pytest

import segment
from segment.cli import progress_display
from segment.cli.progress_display import ProgressDisplay


@pytest.fixture
def lines(monkeypatch):
    """The lines of a log, for which a hundredth of a second is long. It can be waited for."""
    monkeypatch.setattr(progress_display, "_SECONDS_BETWEEN_LINES", 0.01)
    monkeypatch.setattr(progress_display, "_SECONDS_BETWEEN_LOOKS", 0.01)

    class Lines(list):
        came = threading.Semaphore(0)

        def note(self, *notes):
            self.extend(notes)
            self.came.release()

    return Lines()


def test_a_log_gets_a_line_for_a_step_that_reports_only_once(lines):
    display = ProgressDisplay(quiet=False, note=lines.note)
    with display.running():
        for step in [("Drawing", 0, 1), ("Labelling", 1200, 3000)]:
            display.update(*step)
            assert lines.came.acquire(timeout=10)
    assert lines == ["Drawing", "Labelling: 1,200 of 3,000"]


@pytest.mark.parametrize(("quiet", "steps"), [(False, []), (True, [("Drawing", 0, 1)])])
def test_a_log_gets_nothing_while_the_input_is_opened_or_when_quiet(lines, quiet, steps):
    display = ProgressDisplay(quiet, lines.note)
    with display.running():
        for step in steps:
            display.update(*step)
        assert not lines.came.acquire(timeout=0.1)


def test_checking_a_map_reports_its_progress(scene, tmp_path):
    result = segment.run(scene, k=4, output=tmp_path / "out", labels_only=True)
    steps = []
    segment.check_points(result, n=50, progress=lambda *step: steps.append(step))
    segment.assess(result, result.outputs["labels"], progress=lambda *step: steps.append(step))
    assert {activity for activity, done, total in steps if done == total} == {"Counting", "Assessing"}
