"""Headless Chromium that can reach this machine alone, and the ways a user hands it files."""

import base64
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

HTML = '<img src=x onerror="alert(1)"> <b>bold</b> &amp; </p><script>alert(2)</script>'

_FLAGS = [
    *("--no-sandbox", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_HAND_OVER = """(target, [type, text, files]) => {
  const data = new DataTransfer();
  if (text) data.setData("text/plain", text);
  for (const [name, encoded] of files) {
    data.items.add(new File([Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0))], name));
  }
  const init = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
  target.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, init));
}"""


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS)


def hand_over(target, how, files=None, text=""):
    """`how` is "drop" or "paste", and `files` maps names to bytes."""
    encoded = [[name, base64.b64encode(data).decode()] for name, data in (files or {}).items()]
    target.evaluate(_HAND_OVER, [how, text, encoded])


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def choose(page, name, files):
    """Press a button, and answer the file chooser with `files`: names and bytes, or a folder."""
    if isinstance(files, dict):
        files = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    with page.expect_file_chooser() as opened:
        button(page, name).click()
    opened.value.set_files(files)


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
