"""A chat endpoint on loopback that answers as it is told to."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
Response = tuple[int, Mapping[str, str], Json]  # a status, headers and a body
Answer = Callable[[Json, Mapping[str, str]], Response]  # given a request's body and headers


def completion(*tokens: Mapping[str, float], text: str | None = None) -> Json:
    """The body of a chat completion.

    Each of `tokens` maps a token's alternatives to their log-probabilities, the chosen one first.
    The reply is `text`, or else what the chosen tokens spell.
    """
    content, spelt = [], ""
    for alternatives in tokens:
        ranked = [{"token": token, "logprob": chance} for token, chance in alternatives.items()]
        content.append({**ranked[0], "top_logprobs": ranked})
        spelt += next(iter(alternatives))
    message = {"role": "assistant", "content": text or spelt}
    return {
        "model": "stub",
        "choices": [{"message": message, "logprobs": {"content": content} if content else None}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 1},
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 256  # an endpoint's greatest `concurrency`


@contextmanager
def chat_stub(answer: Answer) -> Iterator[str]:
    """Serve `answer` on a free port while the block runs, and give the base URL.

    Each request calls it in a thread of its own, with the headers' names in lower case.
    """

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

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
