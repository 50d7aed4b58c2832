"""The family against a stub on loopback."""

import json
import math
import sqlite3
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from stages import api
from stages.bench.stub import chat_stub, completion
from stages.core.errors import UserError
from stages.prompting import asking
from stages.prompting.cache import cache_file
from tests.support import SAMPLE, make_system, ratings_in, sample, save

pytestmark = pytest.mark.slow

KEY = "sk-test-0123456789"
ROWS = sample("dev", 4)
MOSTLY_FOUR = 200, {}, completion({"4": math.log(0.75), " 2": math.log(0.25)})
REFUSAL = 200, {}, completion({"I": 0.0, "3": -12.0}, {" cannot": 0.0})


@pytest.fixture
def serve():
    """Serves these answers in turn, the last one for ever. Gives the URL and what was asked."""
    with ExitStack() as stack:

        def start(*answers):
            asked, lock = [], threading.Lock()

            def answer(body, headers):
                with lock:
                    asked.append((body, headers))
                    found = answers[min(len(asked), len(answers)) - 1]
                return found(body) if callable(found) else found

            return stack.enter_context(chat_stub(answer)), asked

        yield start


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that the asker would have waited."""
    seconds = []
    monkeypatch.setattr(asking, "pause", lambda wait, _: seconds.append(wait))
    return seconds


def system_at(url, prompt="prompts/rating.txt", **endpoint):
    endpoint = {"url": url, "model": "stub", "concurrency": 1, "retries": 1} | endpoint
    return make_system("judge", endpoint=endpoint, prompts=[prompt], contrast=0.0)


def rate(url, **endpoint):
    system = system_at(url, **endpoint)
    system.fit(ROWS, ROWS)
    return system.predict(ROWS.stories)


def test_it_rates_by_probabilities_and_never_asks_twice(serve, capsys):
    url, asked = serve(MOSTLY_FOUR)
    system = system_at(url)
    record = save(system, Path("model"), system.fit(ROWS, ROWS)).stored
    assert record["dev_usage"] == {"requests": 4, "prompt_tokens": 400, "answer_tokens": 4}
    assert (record["rated_by"], record["reads_other_rows"]) == ("probabilities", True)
    assert "sending 4 requests" in capsys.readouterr().err
    assert (asked[0][0]["logprobs"], asked[0][0]["top_logprobs"]) == (True, 20)
    assert rate(url, concurrency=9, timeout=5) == pytest.approx([3.5] * 4)
    assert len(asked) == 4
    rate(url, model="another")
    rate(url, options={"seed": 1})
    assert len(asked) == 12
    assert ROWS.stories[0].sentence.encode() not in cache_file().read_bytes()


def test_a_lead_in_is_passed_over(serve):
    url, _ = serve((200, {}, completion({"**": 0.0, "1": -1.0}, {"5": 0.0})))
    assert rate(url) == [5] * 4


def test_429_waits_as_long_as_it_is_told(serve):
    times = []

    def noting(answer):
        return lambda _: times.append(time.monotonic()) or answer

    url, _ = serve(noting((429, {"Retry-After": "1.2"}, {})), noting(MOSTLY_FOUR))
    assert rate(url) == pytest.approx([3.5] * 4)
    assert times[1] - times[0] >= 1.2


def test_a_rate_limit_of_a_minute_is_waited_out(serve, pauses):
    limited = 429, {}, {"error": {"message": "slow down"}}
    url, _ = serve(lambda _: limited if sum(pauses) <= 60 else MOSTLY_FOUR)
    assert rate(url, retries=0) == pytest.approx([3.5] * 4)
    with pytest.raises(UserError, match=r"row \d .*slow down"):
        rate(serve(limited)[0], retries=0)


def test_one_error_in_200_or_one_reply_without_probabilities_is_retried(serve):
    busy = 200, {}, {"error": {"code": 502, "message": "busy"}}
    url, asked = serve(busy, MOSTLY_FOUR, (200, {}, completion(text="4")), MOSTLY_FOUR)
    assert rate(url) == pytest.approx([3.5] * 4)
    assert len(asked) == 6


def test_a_text_that_is_refused_is_named_with_the_servers_reason(serve):
    url, _ = serve((403, {}, {"error": {"message": "flagged by moderation"}}))
    with pytest.raises(UserError, match=r"row \d \('jam' .*flagged by moderation"):
        rate(url)


# What each gives by probabilities, and when sampled: a rating, or the words of its refusal.
CASES = {
    "plain": (4.25, 4),
    "no_logprobs": ("no probabilities", 4),
    "numbered_list": ("number a list", "number a list"),
    "reasoning_logprobs": (4.25, 4),
    "reasoning_cut_off": ("token limit", "token limit"),
    "null_cut_off": ("token limit", "token limit"),
    "scale_echoed": (4, 4),
    "ten": ("'10'", "'10'"),
    "half_point": ("'4.5'", "'4.5'"),
    "unchosen_digit": (5, 5),
    "no_doubt": ("No doubt", "No doubt"),
    "empty_think": (4.25, 4),
    "score_label": (4.25, 4),
    "five_logprobs": (4.25, 4),
    "error_in_200": ("row .* the provider is busy", "row .* the provider is busy"),
}


@pytest.mark.parametrize("name", CASES)
def test_the_shapes_of_real_replies(serve, shared, name):
    case = json.loads((shared / f"cases/replies/{name}.json").read_bytes())
    most = case.get("most_top_logprobs", 20)
    url, _ = serve(
        lambda body: (400 if body.get("top_logprobs", 0) > most else 200, {}, case["body"])
    )
    prompt = "prompts/yes_no.txt" if name == "no_doubt" else "prompts/rating.txt"
    for mode, expected in zip(({"top_logprobs": most}, {"samples": 1}), CASES[name], strict=True):
        if isinstance(expected, str):
            with pytest.raises(UserError, match=expected):
                rate(url, prompt=prompt, **mode)
        else:
            assert rate(url, prompt=prompt, **mode) == pytest.approx([expected] * 4)


def test_an_unfilled_placeholder_stops_it_before_any_request(serve, shared):
    url, asked = serve(MOSTLY_FOUR)
    with pytest.raises(UserError, match=r"\{row\['precontext'\]\}, \{row\.ending\}"):
        rate(url, prompt=str(shared / "cases/replies/prompt_unfilled.txt"))
    assert not asked


def as_cached_by_0_2_0(text, token, tokens=1):
    return json.dumps(
        {"text": text, "chances": [[token, 0.0]], "prompt_tokens": 9, "answer_tokens": tokens}
    )


@pytest.mark.parametrize(
    ("stored", "rating"),
    [
        (as_cached_by_0_2_0("2", "2"), 2),
        (as_cached_by_0_2_0("1. The ending supports it", "1", 8), 3.5),
        (as_cached_by_0_2_0("4", "1"), 3.5),  # taken at the reasoning's first token
        (as_cached_by_0_2_0("2", "2").replace("0.0", "NaN"), 3.5),
        *[(damaged, 3.5) for damaged in ('{"text": "4', "[]", '{"text": 4}', b"\xff", None)],
    ],
)
def test_a_cached_reply_must_meet_the_same_rule(serve, stored, rating):
    url, _ = serve(MOSTLY_FOUR)
    rate(url)
    with closing(sqlite3.connect(cache_file())) as database, database:
        database.execute("UPDATE replies SET reply = ?", [stored])
    assert rate(url) == pytest.approx([rating] * 4)


def test_a_swapped_model_is_refused_until_it_is_asked_again(serve, quick):
    behind = {"model": "first", "answer": "2"}
    url, asked = serve(
        lambda _: (200, {}, completion({behind["answer"]: 0.0}) | {"model": behind["model"]})
    )
    endpoint = {"url": url, "model": "latest"}
    block = {"family": "prompted", "endpoint": endpoint, "prompts": ["prompts/rating.txt"]}
    quick.set(**{"families.prompted": ["llm"], "systems.llm": block})
    quick.run("dvc", "repro", "score_dev@llm")
    assert quick.json("reports/runs/llm/run.json")["replied_model"] == "first"
    behind |= {"model": "second", "answer": "4"}
    said = quick.run("dvc", "repro", "score_test@llm", ok=False).stderr
    assert "('first', 'second')" in said
    asked.clear()
    quick.run(*said.split("`")[1].split())
    assert len(asked) == 30
    assert quick.json("reports/runs/llm/run.json")["replied_model"] == "second"
    assert set(ratings_in(quick.text("reports/predictions/llm/dev.jsonl"))) == {4}


def test_500_is_retried_then_fails_and_the_next_run_carries_on(serve):
    broken = 500, {"Retry-After": "0.01"}, {"error": {"message": "out of memory"}}
    url, asked = serve(broken, MOSTLY_FOUR, MOSTLY_FOUR, broken, broken, MOSTLY_FOUR)
    with pytest.raises(UserError, match="out of memory"):
        rate(url)
    assert len(asked) == 5
    assert rate(url) == pytest.approx([3.5] * 4)
    assert len(asked) == 7


def test_a_timeout_is_retried_then_fails(serve):
    released = threading.Event()
    url, asked = serve(lambda _: released.wait(60) and MOSTLY_FOUR)
    with pytest.raises(UserError, match="timed out"):
        rate(url, timeout=0.3)
    released.set()
    assert 1 <= len(asked) <= 2


def test_missing_probabilities_are_named_and_sampling_is_the_way_out(serve):
    url, asked = serve(
        *((200, {}, completion(text=text)) for text in ["4", "4", "4", "Hmm", "1", "5"])
    )
    with pytest.raises(UserError, match=r"no probabilities.*endpoint\.samples"):
        rate(url)
    assert sorted(rate(url, samples=2)) == [2.5, 5, 5, 5]
    assert len(asked) == 2 + 8 + 1
    assert "logprobs" not in asked[-1][0]
    assert system_at(url, samples=2).provenance()["rated_by"] == "sampling"


def test_a_refusal_is_retried_then_fails_naming_the_row(serve):
    url, asked = serve(REFUSAL, MOSTLY_FOUR, REFUSAL)
    with pytest.raises(UserError, match=r"no rating .* row \d \('jam' in .*'I cannot'"):
        rate(url)
    assert len(asked) == 4


@pytest.mark.parametrize("body", [{}, {"choices": []}, ["a list"]])
def test_another_kind_of_server_is_named(serve, body):
    with pytest.raises(UserError, match="as a chat endpoint does"):
        rate(serve((200, {}, body))[0])


def test_requests_overlap_up_to_the_limit(serve):
    together, busy, most = threading.Barrier(2, timeout=60), [], []

    def in_pairs(_):
        busy.append(1)
        most.append(len(busy))
        together.wait()
        busy.pop()
        return MOSTLY_FOUR

    assert rate(serve(in_pairs)[0], concurrency=2) == pytest.approx([3.5] * 4)
    assert max(most) == 2


@pytest.mark.parametrize("status", [401, 400])
def test_a_wrong_key_fails_at_once_and_is_never_shown(serve, monkeypatch, status):
    url, asked = serve((status, {}, {"error": {"message": f"Incorrect key {KEY}"}}))
    with pytest.raises(UserError, match="set MY_KEY to the key"):
        rate(url, key_variable="MY_KEY")
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    with pytest.raises(UserError, match=r"check MY_KEY|Incorrect key \[key\]") as refused:
        rate(url, key_variable="MY_KEY")
    assert KEY not in str(refused.value)
    assert [headers["authorization"] for _, headers in asked] == [f"Bearer {KEY}"]


def test_only_the_named_key_is_sent_and_no_redirect_is_followed(serve, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"Authorization: {KEY}\nX-Secret: {KEY}")
    url, asked = serve(MOSTLY_FOUR)
    rate(url)
    assert KEY not in repr(asked)
    moved, _ = serve((307, {"Location": f"{url}/chat/completions"}, {}))
    with pytest.raises(UserError, match="failed"):
        rate(moved, key_variable="OPENAI_API_KEY")
    assert len(asked) == 4


def test_a_key_does_not_travel_unencrypted(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    backend = system_at("http://models.invalid/v1", key_variable="MY_KEY").backend
    with pytest.raises(UserError, match="unencrypted"):
        _ = backend.key


@pytest.mark.parametrize(
    "setting", [{"key_variable": KEY}, {"api_key": KEY}, {"url": f"http://me:{KEY}@localhost/v1"}]
)
def test_a_key_pasted_into_the_settings_is_refused_unquoted(setting):
    with pytest.raises(UserError, match="endpoint") as refused:
        system_at(**{"url": "http://127.0.0.1/v1"} | setting)
    assert KEY not in str(refused.value)


def test_a_model_from_elsewhere_chooses_neither_the_address_nor_the_variable(serve, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    url, asked = serve(MOSTLY_FOUR)
    system = system_at(url, key_variable="MY_KEY")
    save(system, Path("model"), system.fit(ROWS, ROWS))
    asked.clear()
    with pytest.raises(UserError, match="set AMBISTORY_ENDPOINT"):
        api.load("model").rate(SAMPLE / "test.json")
    assert not asked
    monkeypatch.setenv("AMBISTORY_ENDPOINT", url)
    monkeypatch.setenv("AMBISTORY_API_KEY", "the-users-choice")
    assert api.load("model").rate(SAMPLE / "test.json") == pytest.approx([3.5] * 30)
    assert {headers["authorization"] for _, headers in asked} == {"Bearer the-users-choice"}


def test_in_the_pipeline_a_prompt_is_a_parameter_and_the_key_is_nowhere(serve, quick, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    url, asked = serve(lambda body: (200, {}, completion({str(1 + len(str(body)) % 5): 0.0})))
    endpoint = {"url": url, "model": "stub", "key_variable": "MY_KEY"}
    block = {"family": "prompted", "endpoint": endpoint, "prompts": ["prompts/rating.txt"]}
    quick.set(**{"families.prompted": ["llm"], "systems.llm": block})
    done = quick.run("dvc", "repro")
    assert len(asked) == 60
    assert "stub at an endpoint, prompted, by probabilities" in quick.text("reports/index.html")
    assert KEY not in done.stdout + done.stderr
    files = [path for path in quick.root.parent.rglob("*") if path.is_file()]
    assert not [path for path in files if KEY.encode() in path.read_bytes()]

    quick.append("prompts/rating.txt", "Be brief.")
    stale = quick.refusal("rate", "data/sample/dev.json", "--system", "llm")
    assert "prompts/rating.txt has changed" in stale
    quick.run("dvc", "repro", "score_dev@llm")
    assert len(asked) == 90
    assert json.loads(quick.text("reports/runs/llm/run.json"))["dev_usage"]["requests"] == 30
