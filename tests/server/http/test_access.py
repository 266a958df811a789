import re

import pytest

from support.pictures import encoded, noise
from support.scripted import ScriptedEngine
from support.serving import runtime_with, serving
from viscot.models.errors import InputError
from viscot.server.http.server import serve
from viscot.server.settings import Settings, load_settings

KEY = {"authorization": "Bearer sesame"}


def ask(client, headers):
    """As a form, which any site's page may send without asking leave."""
    files = {"image": encoded(noise(32, 32))}
    return client.post("/v1/answer", files=files, data={"question": "Total?"}, headers=headers)


def server(tmp_path_factory, **settings):
    return serving(runtime_with(ScriptedEngine(), tmp_path_factory.mktemp("data"), **settings))


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    names = {"allowed_host": ["Viscot.example"], "cors_origin": ["https://App.example:443/"]}
    with server(tmp_path_factory, **names) as client:
        yield client


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with server(tmp_path_factory, api_key="sesame") as client:
        yield client


def test_with_a_key_only_health_readiness_and_the_page_are_open(keyed):
    paths = keyed.get("/openapi.json", headers=KEY).json()["paths"]
    unlocked = {
        path
        for path, operations in paths.items()
        for method in operations
        if keyed.request(method, re.sub(r"{.*?}", "x", path)).status_code != 401
    }
    assert unlocked - {"/"} == {"/health", "/ready"}
    assert "/metrics" in paths
    assert 401 not in [keyed.get(path).status_code for path in ("/", "/static/x.js")]
    assert keyed.get("/static/%2e%2e/v1/jobs").status_code == 404


@pytest.mark.parametrize(
    ("offered", "status"),
    [(b"", 401), (b"Bearer \xe9", 401), (b"Bearer sesam", 401), (b"bearer  sesame", 200)],
)
def test_only_the_key_itself_is_let_in(keyed, offered, status):
    assert ask(keyed, {"authorization": offered}).status_code == status


def test_a_browser_opens_the_docs_with_the_key_as_its_password_and_nothing_else(keyed):
    assert keyed.get("/docs").headers["www-authenticate"].startswith("Basic")
    assert keyed.get("/docs", auth=("", "wrong")).status_code == 401
    assert keyed.get("/docs", headers={"authorization": b"Basic \xe9"}).status_code == 401
    assert keyed.get("/docs", auth=("me", "sesame")).status_code == 200
    assert keyed.get("/v1/jobs", auth=("me", "sesame")).status_code == 401
    schema = keyed.get("/openapi.json", auth=("", "sesame")).json()
    [[scheme]] = schema["paths"]["/v1/answer"]["post"]["security"]
    assert schema["components"]["securitySchemes"][scheme]["scheme"] == "bearer"


def test_listening_beyond_loopback_needs_a_key_or_a_flag(monkeypatch):
    started = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server: started.append(server.config.host))
    monkeypatch.setattr("viscot.server.http.server.configure_logs", lambda settings: None)
    with pytest.raises(InputError, match="--api-key"):
        serve(Settings(host="0.0.0.0"))
    for settings in ({"api_key": "k"}, {"allow_no_key": True}):
        serve(Settings(host="0.0.0.0", **settings))
    assert started == ["0.0.0.0"] * 2


def page(origin, site=None, **others):
    """The headers of a browser's request. Old browsers, and all over plain HTTP, give no `site`."""
    headers = {"origin": origin, "sec-fetch-site": site, "host": "localhost:8000"} | others
    return {name.replace("_", "-"): value for name, value in headers.items() if value}


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        (page("https://other.example", "cross-site"), "foreign_origin"),
        (page("http://other.example"), "foreign_origin"),
        (page("null"), "foreign_origin"),
        (page("http://localhost:3000", "same-site"), "foreign_origin"),
        (page("http://localhost:3000"), "foreign_origin"),
        (page("https://app.example.other.example", "cross-site"), "foreign_origin"),
        (page("http://other.example:8000", host="other.example:8000"), "unknown_host"),
        (page("http://localhost.example", host="localhost.example"), "unknown_host"),
        (page("http://x.example", host="x.example", x_forwarded_host="localhost"), "unknown_host"),
    ],
)
def test_another_sites_page_cannot_start_work(keyless, headers, code):
    response = ask(keyless, headers)
    assert (response.status_code, response.json()["error"]["code"]) == (403, code)
    assert "access-control-allow-origin" not in response.headers


def test_a_site_that_points_its_name_here_cannot_read_either(keyless):
    assert keyless.get("/v1/files", headers={"host": "other.example:8000"}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"host": "host.docker.internal:8000"},
        page("http://localhost:8000", "same-origin"),
        page("http://[::1]:8000", host="[::1]:8000"),
        # Behind a proxy that rewrites Host, and behind one that keeps it.
        page("https://proxy.example", "same-origin"),
        page("http://proxy.example", x_forwarded_host="proxy.example"),
        page("http://viscot.example"),
        page("https://viscot.example", "same-origin", host="viscot.example"),
    ],
)
def test_programs_and_our_own_page_can(keyless, headers):
    assert ask(keyless, headers).status_code == 200


def test_with_a_key_any_proxy_works_unnamed(keyed):
    assert ask(keyed, page("http://proxy.example") | KEY).status_code == 200
    assert ask(keyed, page("http://proxy.example", host="proxy.example") | KEY).status_code == 200


def test_on_an_open_network_programs_use_any_name_but_pages_do_not(tmp_path_factory):
    with server(tmp_path_factory, allow_no_key=True) as client:
        assert ask(client, {"host": "viscot:8000"}).status_code == 200
        assert ask(client, page("http://x.example", host="x.example")).status_code == 403


def test_cors_is_closed_but_for_named_origins(keyless, keyed):
    app = page("https://app.example", "cross-site")
    asking = {"access-control-request-method": "POST", "access-control-request-headers": "x-own"}
    allowed = "access-control-allow-origin"
    assert keyless.options("/v1/answer", headers=app | asking).headers[allowed] == app["origin"]
    assert ask(keyless, app).raise_for_status().headers[allowed] == app["origin"]
    assert keyless.post("/v1/answer", headers=app).headers[allowed] == app["origin"]  # an error
    other = page("https://other.example", "cross-site")
    assert allowed not in keyless.options("/v1/answer", headers=other | asking).headers
    assert allowed not in keyed.options("/v1/answer", headers=app | asking).headers


def test_origins_and_hosts_are_taken_as_people_write_them(monkeypatch):
    monkeypatch.setenv("VISCOT_CORS_ORIGIN", "https://a.example/, http://b.example:3000")
    monkeypatch.setenv("VISCOT_ALLOWED_HOST", "https://C.example:8443/")
    settings = load_settings()
    assert settings.cors_origin == ("https://a.example", "http://b.example:3000")
    assert settings.allowed_host == ("c.example",)
    with pytest.raises(InputError, match="a scheme and a host"):
        load_settings(cors_origin=["*"])
