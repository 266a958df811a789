import re

import pytest

from support.scripted import ScriptedEngine
from support.serving import runtime_with, serving
from viscot.server.http.routes.web import FOLDER


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    runtime = runtime_with(ScriptedEngine(), tmp_path_factory.mktemp("data"), api_key="secret")
    with serving(runtime) as client:
        yield client


def test_the_page_and_every_file_that_it_names_need_no_key(client):
    page = client.get("/").raise_for_status()
    names = re.findall(r'(?:src|href)="([^"#]+)"', page.text)
    assert "static/app.js" in names
    for name in names:
        assert client.get(name).content == (FOLDER / name.removeprefix("static/")).read_bytes()
    assert client.get("/static/app.js").headers["content-type"].startswith("text/javascript")


def test_the_policy_allows_no_inline_code_and_no_other_host(client):
    rules = client.get("/").headers["content-security-policy"].split("; ")
    sources = {source for rule in rules for source in rule.split()[1:]}
    assert "default-src 'none'" in rules
    assert sources == {"'none'", "'self'", "data:", "blob:", "'script'"}


def test_an_unchanged_file_is_not_sent_again(client):
    tag = client.get("/static/app.js").headers["etag"]
    assert client.get("/static/app.js", headers={"If-None-Match": tag}).status_code == 304


@pytest.mark.parametrize("path", ["gone.js", "css", "%2e%2e/app.py", "%2e%2e%2fapp.py", "a%00"])
def test_nothing_but_the_pages_own_files_is_served(client, path):
    assert client.get(f"/static/{path}").status_code == 404
