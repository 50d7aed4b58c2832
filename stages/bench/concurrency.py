"""One request at a time against sixteen, on an endpoint that is slow to answer."""

import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from ..prompting.asking import Asker, Question
from ..prompting.endpoint import Endpoint, EndpointConfig
from .stub import Json, Response, chat_stub, completion

ROWS = 64


def time_requests(url: str, concurrency: int) -> float:
    """The seconds that it takes to have `ROWS` new questions answered, so many at a time."""
    config = EndpointConfig(url=url, model="stub", concurrency=concurrency)
    endpoint = Endpoint(config, own_settings=True)
    endpoint.ask(["once, to import the client"])
    questions = [Question(f"row {row}", "1-5", sample=0, row="") for row in range(ROWS)]
    with tempfile.TemporaryDirectory() as scratch:
        asker = Asker("bench", endpoint, Path(scratch) / "replies.sqlite")
        start = time.perf_counter()
        asker.replies(questions)
        return time.perf_counter() - start


def measure_requests(delay: float = 0.25) -> dict[str, float]:
    """The seconds at each concurrency and their ratio, if each reply takes `delay` seconds."""

    def slowly(body: Json, headers: Mapping[str, str]) -> Response:
        time.sleep(delay)
        return 200, {}, completion({"4": 0.0})

    with chat_stub(slowly) as url:
        serial = time_requests(url, concurrency=1)
        concurrent = time_requests(url, concurrency=16)
    return {
        "rows": ROWS,
        "delay": delay,
        "seconds_at_1": serial,
        "seconds_at_16": concurrent,
        "concurrent_vs_serial": serial / concurrent,
    }
