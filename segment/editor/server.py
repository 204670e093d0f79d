"""The editor's web server. It answers only its own page, on this computer."""

import hmac
import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import flask
import msgspec
from msgspec import Meta, Struct
from werkzeug.serving import WSGIRequestHandler, make_server

from segment.base.limits import MAX_BANDS, MAX_SIDE
from segment.base.spelling import with_flags
from segment.base.window import Window
from segment.editor.actions import Action
from segment.editor.layers import reduced
from segment.editor.saving import Save
from segment.editor.session import Session, StaleError
from segment.editor.state import current_state, scene_facts
from segment.editor.views import View
from segment.errors import InputError
from segment.export.pages import STATIC, render

_PAGE = Path(__file__).absolute().parent / "page"
_LOOPBACK = "127.0.0.1"
_MOST_BODY_BYTES = 2**16
_MOST_VIEW_PIXELS = 2**22
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}  # Windows may have others in its registry.

Side = Annotated[int, Meta(ge=0, le=MAX_SIDE)]
BandNumber = Annotated[int, Meta(ge=0, lt=MAX_BANDS)]


class _Query(Struct):
    """A view, and for a picture its bands."""

    top: Side
    bottom: Side
    left: Side
    right: Side
    step: Side
    red: BandNumber = 0
    green: BandNumber = 0
    blue: BandNumber = 0


@contextmanager
def serving(session: Session, port: int) -> Iterator[str]:
    """Run a server on a thread of its own during a block, and yield the address of its page."""
    token = secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Port {port} cannot be used ({reason}). Give another `port`, or none.") from None
    with listener:
        port = listener.getsockname()[1]
        app = _application(session, token, port)
        server = make_server(_LOOPBACK, port, app, threaded=True, request_handler=_Silent, fd=listener.fileno())
    thread = threading.Thread(target=server.serve_forever, daemon=True)
    thread.start()
    try:
        yield f"http://{_LOOPBACK}:{port}/{token}/"
    finally:
        server.shutdown()
        thread.join()  # It closes the port.


class _Silent(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: object) -> None:
        """Log nothing, since every address holds the token."""


def _application(session: Session, token: str, port: int) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MOST_BODY_BYTES
    app.before_request(lambda: _refusal(token, port))
    app.register_blueprint(_routes(session), url_prefix=f"/{token}")

    @app.after_request
    def with_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    @app.errorhandler(msgspec.DecodeError)
    def bad_input(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": with_flags(str(error))}, 409 if isinstance(error, StaleError) else 400

    return app


def _refusal(token: str, port: int) -> tuple[str, int] | None:
    """Why a request is not one of our own page's, if it is not."""
    request = flask.request
    host = request.headers.get("Host")
    is_own_host = host in (f"{_LOOPBACK}:{port}", f"localhost:{port}")  # Another name may be a stranger's for loopback.
    is_own_origin = request.headers.get("Origin") in (None, f"http://{host}")
    is_own_site = request.headers.get("Sec-Fetch-Site") in (None, "none", "same-origin")
    is_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    given_token = request.path.split("/")[1]
    has_token = hmac.compare_digest(given_token.encode(), token.encode())
    if is_own_host and is_own_origin and (is_own_site or is_link) and has_token:
        return None
    return "Open the whole address that segment edit printed.", 403


def _routes(session: Session) -> flask.Blueprint:
    routes = flask.Blueprint("editor", __name__)
    assets = {path.name: path for path in (*STATIC.iterdir(), *_PAGE.iterdir()) if path.suffix in _MEDIA_TYPES}

    @routes.get("/")
    def page() -> str:
        return render(_PAGE / "editor.html", name=session.name, folder=session.place.folder, facts=scene_facts(session))

    @routes.get("/static/<name>")
    def asset(name: str) -> flask.Response:
        if name not in assets:
            flask.abort(404)
        return flask.Response(assets[name].read_bytes(), mimetype=_MEDIA_TYPES[assets[name].suffix])

    @routes.get("/state")
    def state() -> dict[str, object]:
        return current_state(session)

    @routes.get("/picture")
    def picture() -> flask.Response:
        query, view = _asked_view(session)
        bands = [query.red, query.green, query.blue]
        if max(bands) >= session.info.band_count:
            raise InputError("The scene has no such band.")
        return _bytes(session.views.picture(session.history.draft.model, view, bands).tobytes())

    @routes.get("/labels")
    def labels() -> flask.Response:
        _, view = _asked_view(session)
        return _bytes(session.views.labels(session.history.draft.model, view).tobytes())

    @routes.get("/question")
    def question() -> dict[str, object]:
        place = session.question()
        return {"question": place and dict(zip(("row", "column"), place, strict=True))}

    @routes.post("/act")
    def act() -> dict[str, object]:
        notes = session.act(msgspec.json.decode(flask.request.get_data(), type=Action))
        return {"notes": [with_flags(note) for note in notes], "state": current_state(session)}

    @routes.post("/save")
    def save() -> dict[str, object]:
        outputs, notes = session.save(msgspec.json.decode(flask.request.get_data(), type=Save))
        return {"outputs": list(outputs.values()), "notes": [with_flags(note) for note in notes]}

    return routes


def _asked_view(session: Session) -> tuple[_Query, View]:
    query = msgspec.convert(flask.request.args.to_dict(), _Query, strict=False)
    window = Window(query.top, query.bottom, query.left, query.right)
    is_a_layer = query.step.bit_count() == 1 and query.step <= session.views.whole.step
    if not is_a_layer or window.clip(reduced(session.info.grid.window, query.step)) != window:
        raise InputError("That view is not one of this scene.")
    if not 0 < window.size <= _MOST_VIEW_PIXELS:
        raise InputError("That view is empty, or too large.")
    return query, View(window, query.step)


def _bytes(data: bytes) -> flask.Response:
    """Pixels as they are, since on one computer that is quicker than any picture format."""
    return flask.Response(data, mimetype="application/octet-stream")
