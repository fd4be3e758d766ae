import shutil

import pytest

from tests.browser.driver import ROOT


@pytest.fixture
def example(tmp_path):
    """A copy of the bundled study, at a path with spaces and accents."""
    return shutil.copytree(ROOT / "data" / "example", tmp_path / "Études d’été" / "mon étude")
