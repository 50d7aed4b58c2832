"""A chat endpoint on loopback that answers as it is told to."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
# From a request's body and headers, to a status, headers and a body.
Answer = Callable[[Json, Mapping[str, str]], tuple[int, Mapping[str, str], Json]]


def completion(*tokens: Mapping[str, float], text: str | None = None) -> Json:
    """Each token as its alternatives' log-probabilities, the chosen one first; or only a text."""
    ranked = [[{"token": t, "logprob": chance} for t, chance in one.items()] for one in tokens]
    content = [{**options[0], "top_logprobs": options} for options in ranked]
    message = {"role": "assistant", "content": text or "".join(next(iter(t)) for t in tokens)}
    return {
        "model": "stub",
        "choices": [{"message": message, "logprobs": {"content": content} if content else None}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 1},
    }


class Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def chat_stub(answer: Answer) -> Iterator[str]:
    """Its base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, headers, reply = answer(body, {k.lower(): v for k, v in self.headers.items()})
            with suppress(ConnectionError):  # the client has stopped waiting
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
