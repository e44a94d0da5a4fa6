"""The console's files, which hold no data and so need no credentials."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles

from dawnline.errors import NotFoundError
from dawnline.messages import Message

_FOLDER = Path(__file__).with_name("static")
_ASSETS = "/assets"
_HEADERS = {
    # Even if a name or a log were treated as HTML, it could not run scripts or send data anywhere.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_static(path: str) -> bool:
    return path == "/" or path.startswith(f"{_ASSETS}/")


def add_console(app: FastAPI) -> None:
    app.add_api_route("/", _page, include_in_schema=False)
    if _FOLDER.is_dir():
        app.mount(_ASSETS, GZipMiddleware(StaticFiles(directory=_FOLDER / "assets"), compresslevel=3))


def _page() -> Response:
    if not _FOLDER.is_dir():
        raise NotFoundError(Message("api.console_not_built"))
    return FileResponse(_FOLDER / "index.html", headers=_HEADERS)
