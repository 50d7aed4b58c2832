"""Prefect's server, behind a check that no other site's page can use it.

CORS only hides answers: a page can still POST, or point a name of its own at this address.
"""

import sys
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK = ("127.0.0.1", "localhost")


def is_ours(headers: Headers, method: str) -> bool:
    """From a program, from the UI's own pages, or a link to them. The port may be forwarded."""
    host = headers.get("host", "")
    if host.partition(":")[0] not in LOOPBACK:
        return False
    if "origin" in headers and urlsplit(headers["origin"]).netloc != host:
        return False
    followed_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
    return followed_link or headers.get("sec-fetch-site", "none") in ("none", "same-origin")


def gated(app: ASGIApp) -> ASGIApp:
    """The same app, refusing requests from any other site's pages or host name."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] != "lifespan" and not is_ours(
            Headers(scope=scope), scope.get("method", "")
        ):
            refusal = PlainTextResponse("Only this server's own pages may use it.", 403)
            answer = refusal if scope["type"] == "http" else WebSocketClose(1008)
        await answer(scope, receive, send)

    return serve


if __name__ == "__main__":
    from prefect.server.api.server import create_app

    uvicorn.run(
        gated(create_app(final=True)), host=LOOPBACK[0], port=int(sys.argv[1]), log_level="warning"
    )
