"""One prompt and its reply, from an OpenAI-compatible server or from a function."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from inspect import getclosurevars
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from guided_topics.core.messages import InputError, quoted

KEY = "OPENAI_API_KEY"
REPLY_TOKENS = 1000
_SECONDS = 300

Model = str | Callable[[str], str]
"""A server's name for a model, or a function from a prompt to a reply."""


class ChatFunction:
    def __init__(self, function: Callable[[str], str]) -> None:
        self._function = function
        self.name = getattr(function, "__name__", type(function).__name__)
        self.destination = f"the function {self.name}"
        # Two functions of one name, such as two lambdas, must not share their stored replies.
        described: list[Any] = [function]
        with suppress(AttributeError, TypeError, ValueError):  # not every callable has these
            code = function.__code__
            described += [code.co_code, code.co_names, code.co_consts]
            # One factory's functions differ in a model's name or a temperature. A list or a count
            # is left out, since it changes from call to call.
            bound = [*getclosurevars(function).nonlocals.values(), *(function.__defaults__ or ())]
            described += [value for value in bound if isinstance(value, str | float)]
        self.identity = re.sub(r" at 0x\w+", "", repr(described))

    def reply(self, prompt: str, schema: dict[str, Any]) -> str:
        if not isinstance(reply := self._function(prompt), str):
            raise TypeError(f"model must return a string, not {type(reply).__name__}.")
        return reply

    def close(self) -> None:
        """A function holds no connection."""


class ChatServer:
    def __init__(self, model: str, url: str) -> None:
        try:
            import openai
        except ImportError:
            raise InputError("--model needs a client library. Run: pip install openai") from None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("--url must be an address such as http://localhost:11434/v1.")
        if parts.username or parts.password or parts.query:
            raise ValueError(f"--url must hold no key, password or query. Put a key in {KEY}.")
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        self.name, self._url = model, f"{parts.scheme}://{parts.netloc}{path}"
        self.destination = f"{model} at {self._url}"
        # A local server's port changes from run to run, and its replies stay good.
        self.identity = f"{parts.hostname} {model}"
        self._key, self._options = os.environ.get(KEY, "").strip(), {"temperature": 0}
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError(f"{KEY} holds characters that no key has.")
        # The texts go to the named server alone: through no redirect, and locally through no proxy.
        http = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=not _is_local(parts.hostname)
        )
        self._client: Any = openai.OpenAI(
            base_url=self._url, api_key=self._key or "none", timeout=_SECONDS, http_client=http
        )

    def reply(self, prompt: str, schema: dict[str, Any]) -> str:
        import openai

        try:
            completion = self._client.chat.completions.create(
                model=self.name,
                messages=[{"role": "user", "content": prompt}],
                # llama.cpp silently ignores a schema that is not nested like this.
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "reply", "strict": True, "schema": schema},
                },
                max_completion_tokens=REPLY_TOKENS,
                **self._options,
            )
            return self._without_key(completion.choices[0].message.content or "")
        except openai.APIStatusError as error:
            if str(error.param) in self._options:  # reasoning models refuse to have it set
                del self._options[str(error.param)]
                return self.reply(prompt, schema)
            said = error.body.get("message") if isinstance(error.body, dict) else error.body
            said = " ".join(self._without_key(str(said or "")).split())[:200]
            hint = f" Check {KEY}." if error.status_code in (401, 403) else ""
            problem = f"refused, with status {error.status_code}: {said!r}.{hint}"
        except openai.APITimeoutError:
            problem = f"did not answer within {_SECONDS} seconds."
        except openai.APIConnectionError:
            problem = "could not be reached. Check that it is running, and check --url."
        except (openai.APIError, ValueError, AttributeError, LookupError, TypeError):
            problem = "does not answer as an OpenAI-compatible server does. Check --url."
        raise InputError(f"The server at {self._url} {problem}")

    def close(self) -> None:
        self._client.close()

    def _without_key(self, text: str) -> str:
        """Some servers repeat the key. A short one is a placeholder, perhaps a common word."""
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


def connect(model: Model | None, url: str | None) -> ChatFunction | ChatServer:
    """There is no default address or model, so that no text leaves the machine unasked."""
    if model is None:
        raise ValueError("Name the language model with --model, and its server with --url.")
    if callable(model):
        if url is not None:
            raise ValueError("url is for a model's name. A function needs none.")
        return ChatFunction(model)
    if not isinstance(model, str) or not model.strip() or not model.isprintable():
        raise ValueError(f"--model must be a model's name, not {quoted(str(model))}.")
    if not url:
        raise ValueError("--model needs --url, such as http://localhost:11434/v1.")
    return ChatServer(model, url)


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
