"""Datasets that threads share."""

import threading

import pytest

from segment.raster.access import Handles


def test_closing_waits_for_a_dataset_that_is_being_read(scene):
    handles = Handles()
    closing = threading.Thread(target=handles.close)
    with handles.borrow(scene) as dataset:
        closing.start()
        closing.join(timeout=0.2)  # its chance to close too early
        assert not dataset.closed
    closing.join()
    assert dataset.closed
    with pytest.raises(RuntimeError, match="closed"), handles.borrow(scene):
        pass
