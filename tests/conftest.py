from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """Other people's data, which lies beside the checkout or not at all."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the measuring data is not beside this checkout")
    return folder
