import gzip
import threading
from functools import partial

import pytest

from support.upstream import upstream
from viscot.models.errors import InputError, TooLarge
from viscot.server.service import downloads
from viscot.server.service.downloads import is_public

download = partial(downloads.download, hold=lambda size: None)


@pytest.fixture
def site():
    """Yields its URL, and the requests that it has seen."""
    seen, over = [], threading.Event()

    def respond(request):
        seen.append(request)
        if request.path == "/slow":
            over.wait(30)
        redirects = {"/moved": "/image", "/loop": "/loop", "/file": "file:///nothing"}
        if request.path in redirects:
            return 302, {"location": redirects[request.path]}, b""
        return (200, {}, b"pixels") if request.path == "/image" else (404, {}, b"")

    with upstream(respond) as url:
        yield url.replace("127.0.0.1", "localhost"), seen
        over.set()


async def test_a_url_is_fetched_through_its_redirects_under_its_own_host_name(site):
    url, seen = site
    assert await download(f"{url}/moved", 100, allow_private=True) == b"pixels"
    assert {request.headers["host"] for request in seen} == {url.removeprefix("http://")}


async def test_a_private_address_is_refused_before_anything_is_sent(site):
    url, seen = site
    with pytest.raises(InputError, match="--allow-private-urls"):
        await download(f"{url}/image", 100, allow_private=False)
    assert seen == []


async def test_the_address_is_judged_again_at_each_redirect(site, monkeypatch):
    url, seen = site
    monkeypatch.setattr(downloads, "is_public", lambda address: not seen)
    with pytest.raises(InputError, match="private"):
        await download(f"{url}/moved", 100, allow_private=False)
    assert [request.path for request in seen] == ["/moved"]


@pytest.mark.parametrize(
    ("path", "kind", "cause"),
    [
        ("/gone", InputError, "404 Not Found"),
        ("/loop", InputError, "redirects more than 5"),
        ("/file", InputError, "must be http or https"),
        ("/image", TooLarge, "larger than the limit"),
        ("/slow", InputError, "more than 1 seconds"),
    ],
)
async def test_a_url_that_cannot_be_used_names_its_cause(site, monkeypatch, path, kind, cause):
    if path == "/slow":
        monkeypatch.setattr(downloads, "SECONDS", 1)
    with pytest.raises(kind, match=cause):
        await download(site[0] + path, 3, allow_private=True)


@pytest.mark.parametrize(("coding", "is_unpacked"), [("gzip", True), ("gzip, gzip", False)])
async def test_one_layer_of_gzip_is_unpacked_and_no_more(coding, is_unpacked):
    packed = gzip.compress(b"pixels")
    with upstream(lambda request: (200, {"content-encoding": coding}, packed)) as url:
        assert await download(url, 100, True) == (b"pixels" if is_unpacked else packed)


def test_only_addresses_on_the_internet_are_public():
    """Nothing is dialled: these are only classified."""
    inner = "127.0.0.1 10.1.2.3 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1 fd00::1"
    disguised = "::ffff:127.0.0.1 64:ff9b::a00:1 2002:7f00:1:: ::127.0.0.1 fec0::1"
    assert not any(map(is_public, f"{inner} {disguised}".split()))
    assert is_public("1.2.3.4")
