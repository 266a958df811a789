import asyncio
import io

import pytest

from support.packs import SIZES, pack
from support.pictures import as_url, encoded, noise
from support.scripted import ScriptedEngine
from support.serving import runtime_with, wait_until
from viscot.models.errors import Busy, InputError, TooLarge
from viscot.pipelines.pages.decoder import read_page
from viscot.server.settings import MB

HEAVY = pack() + b"%" * (2 * MB)


@pytest.fixture
def resources(tmp_path):
    limits = {"max_body_mb": 1, "max_held_mb": 3, "max_held_pixels": 800 * 800}
    return runtime_with(ScriptedEngine(), tmp_path, **limits).resources


def uploaded(resources, content):
    return resources.files.add(io.BytesIO(content), "file", "user_data").id


def has_room(images):
    try:
        with images.bytes.holding() as hold:
            hold(3 * MB)
    except Busy:
        return False
    return True


async def test_a_files_bytes_count_while_it_may_be_searched_and_a_lone_pages_do_not(resources):
    images = resources.images
    async with images.open(as_url(HEAVY)):
        assert not has_room(images)
    async with images.open(as_url(HEAVY), 2) as document:
        assert has_room(images) and (await document.page(2)).image.size == SIZES[1]


async def test_pages_that_are_drawn_in_turn_count_one_at_a_time(resources):
    images = resources.images
    with images.budget.for_request():
        async with images.open(as_url(pack())) as document:
            for number in (3, 2, 3):
                page = await document.page(number)
                assert images.budget.held >= page.image.width * page.image.height
                del page
                await asyncio.to_thread(wait_until, lambda: images.budget.held == 0)


async def test_one_image_is_decoded_once_however_often_it_is_looked_at(resources, monkeypatch):
    decoded = []
    monkeypatch.setattr(
        "viscot.server.service.images.read_page", lambda *a: decoded.append(a) or read_page(*a)
    )
    async with resources.images.open(as_url(noise())) as document:
        assert await document.page(1) is await document.page(1) and len(decoded) == 1


async def test_an_uploaded_pdf_stays_on_disk_and_only_other_files_meet_the_body_limit(resources):
    images, file_id = resources.images, uploaded(resources, HEAVY)
    async with images.open(file_id) as document:
        assert document.source == resources.files.get(file_id).path and has_room(images)
    with pytest.raises(TooLarge, match="limit of 1 MB"):
        await images.read(uploaded(resources, encoded(noise(700, 700), "BMP")))


async def test_errors_name_where_the_file_stood_even_if_it_goes_during_a_search(resources):
    file_id = uploaded(resources, pack())
    async with resources.images.open(file_id, param="there") as document:
        resources.files.discard(file_id)
        with pytest.raises(InputError, match="can't be read") as gone:
            await document.page(2)
    with pytest.raises(InputError, match="not an image") as junk:
        async with resources.images.open(as_url(b"junk"), param="there"):
            pass
    assert gone.value.param == junk.value.param == "there"
