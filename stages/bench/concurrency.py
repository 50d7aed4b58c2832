"""One request at a time against sixteen, on an endpoint that is slow to answer."""

import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from ..prompting.asking import Asker, Question
from ..prompting.endpoint import Endpoint, EndpointConfig
from .stub import Json, chat_stub, completion

ROWS, LIMITS = 64, (1, 16)


def measure_requests(delay: float = 0.25) -> dict[str, float]:
    def slowly(body: Json, headers: Mapping[str, str]) -> tuple[int, Mapping[str, str], Json]:
        time.sleep(delay)
        return 200, {}, completion({"4": 0.0})

    seconds = {}
    with chat_stub(slowly) as url, tempfile.TemporaryDirectory() as scratch:
        for limit in LIMITS:
            endpoint = Endpoint(EndpointConfig(url=url, model="stub", concurrency=limit), True)
            endpoint.ask(["once, to import the client"])
            asker = Asker("bench", endpoint, Path(scratch) / f"{limit}.sqlite")
            start = time.perf_counter()
            asker.replies([Question(f"row {row}", "1-5", 0, "") for row in range(ROWS)])
            seconds[f"seconds_at_{limit}"] = time.perf_counter() - start
    alone, together = seconds.values()
    return {"rows": ROWS, "delay": delay, **seconds, "concurrent_vs_serial": alone / together}
