"""The web server behind the page. It answers only this machine, and only its own page."""

import re
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketClose, WebSocketDisconnect

from facefit.errors import FacefitError
from facefit.examples import example_photo
from facefit.live.session import LONGEST_SIDES, Caption, Session

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")
_HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src 'self' blob:; media-src blob:; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-cache"),
]
# Python's own table of these is the system's, and on Windows that may call a script plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".jpg": "image/jpeg",
}


def listen(port: int) -> socket.socket:
    """A socket on loopback. Port 0 takes any that is free."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise FacefitError(f"port {port} is in use or not allowed; choose another with --port") from error


def make_server(new_session: Callable[[], Session]) -> uvicorn.Server:
    """A server for `run([listen(port)])`."""

    async def converse(page: WebSocket) -> None:
        session = new_session()
        with suppress(WebSocketDisconnect):
            await page.accept()
            await page.send_json(session.greeting())
            while True:
                try:
                    caption, pixels = Caption(**await page.receive_json()), await page.receive_bytes()
                    reply = await run_in_threadpool(session.answer, caption, pixels)
                except (ValueError, TypeError, KeyError, OverflowError) as error:
                    reason = str(error) if isinstance(error, FacefitError) else "a message is not valid"
                    return await page.close(WS_1008_POLICY_VIOLATION, reason[:100])
                await page.send_json(reply)

    app = Starlette(routes=[WebSocketRoute("/track", converse), *_files()], middleware=[Middleware(_guard)])
    return uvicorn.Server(
        uvicorn.Config(
            app,
            headers=_HEADERS,
            lifespan="off",
            log_level="error",
            timeout_graceful_shutdown=2,
            ws_max_size=max(LONGEST_SIDES.values()) ** 2,
            ws_per_message_deflate=False,  # Compressing a frame takes longer than tracking it.
        )
    )


def _files() -> list[Route]:
    """The page's files and the example photo. No other path leads anywhere."""
    folder = Path(__file__).with_name("page")
    paths = {f"/{path.name}": path for path in folder.iterdir() if path.suffix in _MEDIA_TYPES}
    paths |= {"/": folder / "index.html", "/example.jpg": example_photo()}
    return [
        Route(address, Response(path.read_bytes(), media_type=_MEDIA_TYPES[path.suffix]), methods=["GET"])
        for address, path in paths.items()
    ]


def _guard(app: ASGIApp) -> ASGIApp:
    """Refuse other origins, and other hosts: a site can point a name of its own at this machine."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers, is_page = Headers(scope=scope), scope["type"] == "http"
        host = headers.get("host", "")
        # Browsers name no origin when they open a page, and always do for a WebSocket.
        origins = (f"http://{host}", None) if is_page else (f"http://{host}",)
        if (
            _OWN_HOST.fullmatch(host)
            and headers.get("origin") in origins
            and (is_page or scope["path"] == "/track")
        ):
            await app(scope, receive, send)
        elif is_page:
            await PlainTextResponse("facefit answers only its own page.", 403)(scope, receive, send)
        else:
            await WebSocketClose()(scope, receive, send)

    return guarded
