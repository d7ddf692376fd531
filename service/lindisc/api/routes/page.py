"""The page at `/`, and its files under `/page/`. They hold nothing of the store, so they need no key."""

from functools import cache
from pathlib import Path
from urllib.parse import quote

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Match, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from lindisc.api.access import Access

_PACKAGE = Path(__file__).parents[2]
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    # A browser keeps each file and asks whether it has changed, so an upgrade never mixes old modules with new.
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_USUAL_GUESSES = {"index.html": "", "docs/": "docs", "playground": "#/playground"}


@cache
def _files() -> dict[str, Path]:
    """All that may be served, by its name under `/page/`."""
    web = _PACKAGE / "web"
    files = {path.relative_to(web).as_posix(): path for path in web.rglob("*.*")}
    return files | {"example.csv": _PACKAGE / "example.csv"}


def _file(request: Request, name: str) -> Response:
    path = _files().get(name)
    if path is None:
        raise HTTPException(404)
    response = StaticFiles().file_response(path, path.stat(), request.scope)
    response.headers.update(_HEADERS)
    return response


def _serve_file(request: Request) -> Response:
    return _file(request, request.path_params["name"])


def _serve_page(request: Request) -> Response:
    # The page's addresses are relative, so a path prefix must end in a slash.
    if not request.scope["raw_path"].endswith(b"/"):
        return RedirectResponse(request.scope["root_path"] + "/")
    return _file(request, "index.html")


def _lead_to_page(request: Request) -> Response:
    """The page shows the view of that name, or says that there is none. The way is relative, for any path prefix."""
    path = request.path_params["path"]
    return RedirectResponse("./" + "../" * path.count("/") + _USUAL_GUESSES.get(path, f"#/{quote(path)}"))


class _PageRoute(Route):
    access = Access.OPEN


class _StrayRoute(_PageRoute):
    """Takes an address that a person has typed. A program gets the API's 404."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        match, found = super().matches(scope)
        is_typed = match is Match.FULL and (
            found["path_params"]["path"] in _USUAL_GUESSES
            or Headers(scope=scope).get("accept", "").startswith("text/html")
        )
        return (match, found) if is_typed else (Match.NONE, {})


routes = [
    _PageRoute("/", _serve_page),
    _PageRoute("/page/{name:path}", _serve_file),
    _StrayRoute("/{path:path}", _lead_to_page),
]
