import threading

import pytest
from playwright.sync_api import expect

from support.browser import button
from support.scripted import ScriptedEngine
from support.serving import runtime_with
from viscot.server.pool.slots import Slot

pytestmark = pytest.mark.browser


def test_the_key_is_asked_for_until_it_is_right_and_then_kept(visit, tmp_path):
    page = visit(runtime_with(ScriptedEngine(), tmp_path, api_key="sésame"), refusals=[401])
    page.get_by_label("API key", exact=True).fill("guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The server did not accept that key.")
    page.get_by_label("API key", exact=True).fill(" sésame ")
    page.keyboard.press("Enter")
    expect(page.locator("#health")).to_have_text("scripted")

    page.reload()
    button(page, "Try an example").click()
    expect(page.locator("#question")).not_to_be_empty()
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_have_text("9.00")


def test_a_question_waits_for_a_model_that_is_loading(visit, tmp_path):
    runtime, may_load = runtime_with(ScriptedEngine(), tmp_path), threading.Event()
    model = runtime.resources.pool.served.loaded
    runtime.resources.pool.served = Slot(
        lambda: may_load.wait() and model, name="big-7b", setting="--model"
    )
    page = visit(runtime, refusals=[503])
    expect(page.locator("#banner")).to_contain_text("Still loading big-7b.")
    button(page, "Try an example").click()
    expect(page.locator("#question")).not_to_be_empty()
    button(page, "Ask").click()
    expect(page.locator(".facts")).to_have_text("Waiting for the model to load…")

    may_load.set()
    expect(page.locator(".answer")).to_have_text("9.00")
    expect(page.locator("#banner")).to_be_empty()
