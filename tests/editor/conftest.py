import pytest

import segment


@pytest.fixture
def model(command, scene):
    """The file of the scene's model, in the current folder."""
    return segment.run(scene, k="2-6", labels_only=True, output="outputs").outputs["model"]
