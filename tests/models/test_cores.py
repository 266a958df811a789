import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from viscot.models import cores
from viscot.models.worker import Worker


@pytest.fixture
def four_cores(monkeypatch):
    before = torch.get_num_threads()
    monkeypatch.setattr(cores, "count", lambda: 4)
    monkeypatch.setattr(cores, "_all_threads", lambda: 4)
    yield
    torch.set_num_threads(before)


async def test_a_model_takes_half_of_the_cores_only_while_a_page_is_read(four_cores):
    worker = Worker("cpu")
    with cores.reading():
        assert await worker.run(lambda _: torch.get_num_threads(), None) == 2
        with ThreadPoolExecutor(1) as new:
            assert new.submit(torch.get_num_threads).result() == 4
    assert await worker.run(lambda _: torch.get_num_threads(), None) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_an_idle_worker_keeps_no_helper_threads(four_cores):
    def threads():
        return set(Path("/proc/self/task").iterdir())

    def started_by_work(_):
        before = threads()
        torch.ones(1 << 22).exp()
        return threads() - before

    worker = Worker("cpu")
    for _ in range(2):  # kept ones would not be started again
        assert len(await worker.run(started_by_work, None)) >= 3
