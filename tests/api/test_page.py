"""How the page's files are served. tests/external/test_page.py uses the page in a browser."""

import re
from pathlib import Path
from urllib.parse import urljoin

import pytest

import lindisc
from tests.server import refused

WEB = Path(lindisc.__file__).with_name("web")
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def test_the_policy_allows_nothing_inline_or_foreign(server):
    response = server.get("/")
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    policy = dict(rule.split(" ", 1) for rule in response.headers["content-security-policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
    assert policy["script-src"] == policy["connect-src"] == "'self'"
    assert set(" ".join(policy.values()).split()) == {"'none'", "'self'"}


def test_the_page_reaches_every_file_and_each_has_its_type(server):
    waiting, seen = [f"/{name}" for name in re.findall(r'"(page/[^"]+)"', server.get("/").text)], set()
    while waiting:
        if (path := waiting.pop()) in seen:
            continue
        seen.add(path)
        response = server.get(path)
        assert response.headers["content-type"].startswith(MEDIA_TYPES[Path(path).suffix]), path
        waiting += [urljoin(path, name) for name in re.findall(r'from "(\.[^"]+)"', response.text)]
    assert seen == {f"/page/{path.relative_to(WEB)}" for path in WEB.rglob("*.*") if path.name != "index.html"}


def test_no_module_parses_text_as_html():
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write")
    assert [path.name for path in WEB.rglob("*.js") if sinks.search(path.read_text())] == []


def test_a_file_is_sent_once(server):
    response = server.get("/page/app.js")
    assert response.headers["cache-control"] == "no-cache"
    again = server.get("/page/app.js", headers={"If-None-Match": response.headers["etag"]})
    assert (again.status_code, again.content) == (304, b"")


@pytest.mark.parametrize("name", ["", "missing.js", "common", "..%2Fsettings.py", "%00", "datasets/iris.csv.gz"])
def test_nothing_else_is_served(server, name):
    refused(server.get(f"/page/{name}"), 404)


def test_the_page_is_no_part_of_the_api(server):
    assert not [path for path in server.get("/openapi.json").json()["paths"] if path == "/" or "page" in path]
    refused(server.post("/"), 405)


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("/index.html", "/"),
        ("/docs/", "/docs"),
        ("/playground", "/#/playground"),
        ("/no/such/thing", "/#/no/such/thing"),
    ],
)
def test_a_typed_address_leads_to_the_page_under_any_prefix(server, path, target):
    response = server.get(server.url + path, headers={"Accept": "text/html,*/*"})
    assert response.is_redirect
    assert urljoin(f"{server.url}/prefix{path}", response.headers["location"]) == f"{server.url}/prefix{target}"


def test_a_program_is_told_that_there_is_no_such_route(server):
    refused(server.get("/no/such/thing"), 404)
    refused(server.post("/playground"), 404)
