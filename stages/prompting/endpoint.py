"""Any OpenAI-compatible chat endpoint."""

import os
import re
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue

from ..core.errors import UserError
from ..core.params import Count, Positive, Strict
from .answers import ALTERNATIVES, Reply, answering_token, part_to_read
from .asking import Fault, PassingFault, RateLimited
from .chat import PLAIN, Conversation

# All that a model from elsewhere may use. The user sets both.
ALLOWED_URL, ALLOWED_KEY = "AMBISTORY_ENDPOINT", "AMBISTORY_API_KEY"
LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
# The client would add this machine's details, and whatever the OPENAI_* variables hold.
SENT_HEADERS = {"accept", "accept-encoding", "authorization", "connection", "content-length"}
SENT_HEADERS |= {"content-type", "host", "user-agent"}
# The parts of a request that `options` may not set.
OURS = {"model", "messages", "stream", "n", "logprobs", "top_logprobs"}


def _bare_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("give a base URL, such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("a URL is published with the results: keep passwords and queries out")
    return url.rstrip("/")


def _free_options(options: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if taken := OURS & set(options):
        option = min(taken)
        if option in EndpointConfig.model_fields:
            raise ValueError(f"set `endpoint.{option}` instead")
        raise ValueError(f"{option} is set by ambistory")
    return options


class EndpointConfig(Strict):
    """A system's `endpoint` in params.yaml.

    `key_variable` names the environment variable that holds the key, and `options` are further
    fields for each request's body.
    """

    url: Annotated[str, AfterValidator(_bare_url)]
    model: Annotated[str, Field(min_length=1)]
    key_variable: Annotated[str, Field(pattern=r"^[A-Z][A-Z0-9_]*$")] | None = None
    samples: Count | None = None  # for a model that gives no probabilities
    top_logprobs: Annotated[int, Field(ge=2)] = ALTERNATIVES
    concurrency: Annotated[int, Field(ge=1, le=256)] = 8
    timeout: Positive = 60  # seconds
    retries: Annotated[int, Field(ge=0)] = 4
    options: Annotated[dict[str, JsonValue], AfterValidator(_free_options)] = Field(
        default_factory=dict
    )


def _request_body(config: EndpointConfig, conversation: Conversation) -> dict[str, JsonValue]:
    """What every request sends besides its model and question. An option of null is left out."""
    body: dict[str, JsonValue] = {"max_tokens": conversation.longest_reply}
    if conversation.template_options:  # as vLLM, SGLang and llama.cpp take them
        body["chat_template_kwargs"] = dict(conversation.template_options)
    if config.samples:
        body["temperature"] = 1
    else:
        body |= {"logprobs": True, "top_logprobs": config.top_logprobs, "temperature": 0}
    body |= config.options
    return {name: value for name, value in body.items() if value is not None}


class Endpoint:
    """The back end that asks a chat endpoint, one question a request.

    `own_settings` says that the config is from the user's own workspace. A model from elsewhere
    may use only the address and the key that the user has put in the environment for it.
    """

    batch = 1

    def __init__(
        self, config: EndpointConfig, own_settings: bool, conversation: Conversation = PLAIN
    ) -> None:
        self.conversation = conversation
        self.config = config
        self.name = config.url
        self.sampled = bool(config.samples)
        self.concurrency = config.concurrency
        self.attempts = config.retries + 1
        self.variable = config.key_variable if own_settings else ALLOWED_KEY
        self.needs_key = own_settings and bool(config.key_variable)
        if not own_settings and os.environ.get(ALLOWED_URL, "").rstrip("/") != config.url:
            raise UserError(
                f"this model would send your stories to {config.url!r}. To allow that, set"
                f" {ALLOWED_URL} to that address, and {ALLOWED_KEY} to its key if it needs one."
            )
        self.body = _request_body(config, conversation)
        self.model: object = [config.url, config.model]
        # A plain conversation adds nothing, so that replies which are already cached stay in use.
        surroundings = [] if conversation == PLAIN else [asdict(conversation)]
        self.identity: object = [config.url, config.model, self.body, *surroundings]

    def order(self, question: str) -> tuple[int, str]:
        """Shortest first."""
        return len(question), question

    @cached_property
    def key(self) -> str:
        """The API key, or "" if there is none. It is read only once there is something to send."""
        key = os.environ.get(self.variable or "", "").strip()
        url = urlsplit(self.config.url)
        if self.needs_key and not key:
            raise UserError(f"set {self.variable} to the key for {self.name}")
        if not re.fullmatch(r"[!-~]*", key):
            raise UserError(f"{self.variable} holds a space or another character that no key has")
        if key and url.scheme == "http" and not LOOPBACK.fullmatch(url.hostname or ""):
            raise UserError(f"{self.name} would get its key unencrypted: use https, or a tunnel")
        return key

    @cached_property
    def client(self) -> Any:
        """An OpenAI client that follows no redirect, and sends only `SENT_HEADERS`."""
        import openai

        config, key = self.config, self.key

        def send_only_ours(request: Any) -> None:
            for name in set(request.headers) - SENT_HEADERS:
                del request.headers[name]
            request.headers.pop("authorization", None)
            if key:
                request.headers["authorization"] = f"Bearer {key}"

        http = openai.DefaultHttpxClient(
            follow_redirects=False,
            event_hooks={"request": [send_only_ours]},
            trust_env=not LOOPBACK.fullmatch(urlsplit(config.url).hostname or ""),  # no proxy
        )
        return openai.OpenAI(
            base_url=config.url,
            api_key="set by the hook",
            timeout=config.timeout,
            max_retries=config.retries,
            http_client=http,
        )

    def _without_key(self, text: str) -> str:
        """A server may quote the key back."""
        return text.replace(self.key, "[key]") if len(self.key) > 5 else text

    def _quoted(self, error: object) -> str:
        """A server's own message, from an error's body."""
        message = error.get("message", error) if isinstance(error, dict) else error
        return self._without_key(" ".join(str(message).split()))[:500]

    def ask(self, questions: Sequence[str]) -> list[Reply]:
        """The reply to a batch of one question. Raises a `Fault` if the request fails."""
        import openai

        (question,) = questions
        try:
            response = self.client.chat.completions.create(
                model=self.config.model,
                messages=self.conversation.messages(question),
                extra_body=self.body,
            )
            return [self._reply(response)]
        except openai.APIStatusError as error:
            raise self._fault(error.status_code, error.body or error.message) from None
        except openai.OpenAIError as error:
            raise Fault(f"{self.name} failed: {self._quoted(error)}") from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise Fault(f"{self.name} did not answer as a chat endpoint does") from None

    def _fault(self, status: int, body: object) -> Fault:
        """The client has already retried what is worth retrying at once."""
        message = f"{self.name} failed ({status}): {self._quoted(body)}"
        if status in (401, 403):  # some use 403 for a text that they will not take, too
            mend = f"check {self.variable}" if self.variable else "name its key in `key_variable`"
            return Fault(f"{message}. If that is about access, {mend}")
        out_of_credit = isinstance(body, dict) and body.get("code") == "insufficient_quota"
        return RateLimited(message) if status == 429 and not out_of_credit else Fault(message)

    def _raise_error_within(self, part: Any) -> None:
        """Some servers report an error with HTTP 200, for the whole reply or for its choice."""
        if error := getattr(part, "error", None):
            limited = isinstance(error, dict) and str(error.get("code")) == "429"
            message = f"{self.name} failed: {self._quoted(error)}"
            raise RateLimited(message) if limited else PassingFault(message)

    def _reply(self, response: Any) -> Reply:
        self._raise_error_within(response)
        choice, usage = response.choices[0], response.usage
        self._raise_error_within(choice)
        if choice.finish_reason in ("error", "content_filter"):
            raise PassingFault(f"{self.name} broke its reply off: {choice.finish_reason}")
        text = part_to_read(choice.message.content or "", self.conversation.reasons)
        tokens = (choice.logprobs and choice.logprobs.content) or []
        position = answering_token(text, [token.token for token in tokens])
        alternatives = [] if position is None else tokens[position].top_logprobs or []
        if choice.message.refusal:
            text = f"(refused) {choice.message.refusal}"
        return Reply(
            text=self._without_key(text),
            chances=[(other.token, other.logprob) for other in alternatives],
            prompt_tokens=(usage and usage.prompt_tokens) or 0,
            answer_tokens=(usage and usage.completion_tokens) or 0,
            cut_off=choice.finish_reason == "length",
            model=self._without_key(response.model or ""),
            reasoned=self.conversation.reasons,
        )
