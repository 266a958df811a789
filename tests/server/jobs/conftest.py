import pytest

from support.jobs import GatedEngine
from support.serving import runtime_with, serving


@pytest.fixture
def engine():
    return GatedEngine()


@pytest.fixture
def root(tmp_path):
    """The server's one data root."""
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


@pytest.fixture
def server(engine, root, tmp_path):
    """Starts a server on the test's data folder, as often as it is called."""
    return lambda engine=engine, **settings: serving(
        runtime_with(engine, tmp_path / "data", **({"data_root": [root]} | settings))
    )


@pytest.fixture
def client(server):
    with server() as client:
        yield client
