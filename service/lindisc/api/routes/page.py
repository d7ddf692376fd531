"""The page at `/`, and its files under `/page/`. They hold nothing of the store, so they need no key."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from lindisc.api.access import Access

_PACKAGE = Path(__file__).parents[2]
# Plotly adds an empty style element, and fills it through the CSS object model. This is the hash of no text.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    # A browser keeps each file and asks whether it has changed, so an upgrade never mixes old modules with new.
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@cache
def _files() -> dict[str, Path]:
    """All that may be served, by its name under `/page/`."""
    web = _PACKAGE / "web"
    files = {path.relative_to(web).as_posix(): path for path in web.rglob("*.*")}
    plotly = find_spec("plotly")  # Unlike an import, this runs none of the package.
    assert plotly and plotly.origin
    return files | {
        "plotly.min.js": Path(plotly.origin).with_name("package_data") / "plotly.min.js",
        "example.csv": _PACKAGE / "example.csv",
    }


def _serve(request: Request) -> Response:
    path = _files().get(request.path_params.get("name", "index.html"))
    if path is None:
        raise HTTPException(404)
    response = StaticFiles().file_response(path, path.stat(), request.scope)
    if isinstance(response, FileResponse):
        response.chunk_size = 2**20  # Large chunks are compressed in a thread, where they hold up no scoring.
    response.headers.update(_HEADERS)
    return response


class _PageRoute(Route):
    access = Access.OPEN


routes = [
    _PageRoute(path, _serve, middleware=[Middleware(GZipMiddleware, compresslevel=3)])
    for path in ("/", "/page/{name:path}")
]
