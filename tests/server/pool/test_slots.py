import pytest

from support.serving import wait_until
from viscot.models.errors import EngineUnavailable
from viscot.server.pool.slots import Slot


def failing(times):
    errors = [OSError("The hub is away.")] * times

    def load():
        if errors:
            raise errors.pop()
        return "model"

    return load


def outcome(slot):
    try:
        return slot.now()
    except EngineUnavailable as error:
        return str(error)


def test_a_failed_load_is_tried_again_after_its_pause():
    slot = Slot(failing(2), name="a model", setting="--model", pause=0.01)
    assert wait_until(lambda: outcome(slot) == "model")


def test_until_then_the_reason_is_given_and_no_password():
    slot = Slot(failing(1), name="https://me:secret@example.com/v1", setting="--engine-url")
    for _ in range(2):
        slot.start().exception()
        with pytest.raises(EngineUnavailable, match=r"https://example\.com/v1: The hub is away"):
            slot.now()
