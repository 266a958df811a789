import html
import os
import re
from dataclasses import replace

import pytest

from support.grounded import NOT_FOUND, VERIFIED, WORDS, concluding
from support.packs import QUESTION, SIZES, concierge, pack
from support.pictures import as_url, encoded, from_url, noise
from viscot.clients import InputError
from viscot.pipelines.boxes import Box
from viscot.pipelines.overlay import overlay

PHOTO = noise(1000, 600)
MARKUP = '"><script>alert(1)</script>'


def pictures(result):
    return [from_url(url) for url in re.findall(r'src="(data:[^"]+)"', result._repr_html_())]


def test_an_answer_draws_its_box_on_the_page_that_was_asked_about(client, tmp_path):
    path = tmp_path / "pages.tif"
    path.write_bytes(encoded(noise(seed=1), "TIFF", save_all=True, append_images=[PHOTO]))
    for answer in (
        client.answer(path, "Total?", page=2, ground=False),
        client.locate(PHOTO, "Total?"),
    ):
        [step] = answer.steps
        assert answer.draw() == overlay(PHOTO, [Box(*step.box)], [Box(*step.region)])
        side = step.region[2] - step.region[0]
        assert [picture.size for picture in pictures(answer)] == [(800, 480), (side, side)]


def test_without_the_pixels_it_shows_text_and_says_how_to_get_them(client, tmp_path):
    PHOTO.save(path := tmp_path / "photo.png")
    upload = client.files.upload(path)
    rewritten = client.answer(path, "Total?")
    os.utime(path, (0, 0))
    for answer in (client.answer(upload, "Total?"), rewritten):
        assert pictures(answer) == [] and "RM 9.00" in answer._repr_html_()
        with pytest.raises(InputError, match="overlay"):
            answer.draw()
    assert client.answer(upload, "Total?", include=["overlay"]).draw().size == PHOTO.size


def test_markup_from_a_model_or_a_user_stays_text(client, engine):
    story = client.infill([MARKUP, "Bake."], depth=0, images="none")
    page = html.unescape(re.search(r'srcdoc="([^"]*)"></iframe>', story._repr_html_())[1])
    engine.script = lambda call: MARKUP
    chat = client.chat([{"role": "user", "content": "Hello"}])
    job = client.jobs.submit("answer", PHOTO, questions=["Total?"]).wait(progress=False)
    job.kind = MARKUP
    for shown in (page, *(r._repr_html_() for r in (client.answer(PHOTO, "What?"), chat, job))):
        assert "&lt;script&gt;" in shown and "<script" not in shown


def test_a_printed_result_is_short(client):
    sample = client.sample(as_url(PHOTO), [10, 10, 50, 50], min_size=300)
    assert sample.draw().size == pictures(sample)[0].size == (300, 300)
    assert "base64,…" in repr(sample) and len(repr(sample)) < 200
    assert str(client.answer(PHOTO, "Total?")) == "RM 9.00"


def test_the_evidence_is_drawn_cut_out_and_quoted(client, monkeypatch):
    concluding(monkeypatch, VERIFIED)
    *_, answer = client.stream_answer(PHOTO, "Total?")
    boxes = [evidence.box for evidence in VERIFIED["evidence"]]
    assert answer.draw() == overlay(PHOTO, boxes, [Box(*answer.steps[0].region)])
    assert answer.crops(margin=0)[0] == PHOTO.crop(WORDS)
    assert [crop.size for crop in answer.crops(margin=20)] == [(120, 60), (70, 50)]
    chat = client.chat([{"role": "user", "content": [PHOTO, "Total?"]}])
    for shown in (html.unescape(result._repr_html_()) for result in (answer, chat)):
        assert 'Verified, confidence 0.97 · Page 1 says "=9.00"' in shown


def test_what_is_not_found_says_so_and_has_no_crop(client, monkeypatch):
    concluding(monkeypatch, NOT_FOUND)
    answer = client.answer(PHOTO, "Total?")
    assert (str(answer), answer.crops()) == ("", []) and "Not found" in answer._repr_html_()


def test_a_result_is_drawn_on_the_page_that_the_search_found(client, engine):
    engine.script = concierge
    answer = client.answer(pack(), QUESTION)
    location = client.locate(pack(), QUESTION, locator="text")
    assert answer.draw().size == location.draw().size == SIZES[2]
    assert answer.crops()[0].convert("L").getextrema()[0] < 100
    assert "Page 3 of 3" in answer._repr_html_()


def test_evidence_on_other_pages_is_not_cut_from_the_answers_page(client, monkeypatch):
    own, other = VERIFIED["evidence"]
    concluding(monkeypatch, VERIFIED | {"evidence": (own, replace(other, page=2))})
    assert len(client.answer(PHOTO, "Total?").crops()) == 1
