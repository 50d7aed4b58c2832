"""Every reply, kept on disk for all of a user's workspaces, experiments and nightly runs."""

import json
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path

from ..core.errors import UserError
from ..core.files import digest, user_cache
from .answers import Reply


def cache_file() -> Path:
    return user_cache() / "replies.sqlite"


class ReplyCache:
    """One model's replies, by the digest of a request, so it holds no story and no key."""

    def __init__(self, file: Path, model: object) -> None:
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.file, self.model, self.lock = file, digest(model), threading.Lock()
        self.database = sqlite3.connect(file, 60, isolation_level=None, check_same_thread=False)
        self._run("CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, reply TEXT)")
        self._run("CREATE TABLE IF NOT EXISTS forgotten (model TEXT)")
        self._run("PRAGMA synchronous = OFF")  # a killed process still loses nothing
        # A digest does not say whose request it is, so forgetting gives the model new keys.
        self.suffix = "+" * len(
            self._run("SELECT model FROM forgotten WHERE model = ?", self.model)
        )

    def _run(self, statement: str, *values: str) -> list[tuple[bytes]]:
        try:
            with self.lock:
                return self.database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise UserError(f"cannot use the cache of replies, {self.file}: {error}") from None

    def get(self, request: str) -> Reply | None:
        """None for a damaged reply too."""
        key = request + self.suffix
        found = self._run("SELECT CAST(reply AS BLOB) FROM replies WHERE request = ?", key)
        with suppress(ValueError, TypeError, RecursionError):
            return Reply.model_validate(json.loads(found[0][0])) if found else None
        return None

    def put(self, request: str, reply: Reply) -> None:
        text = json.dumps(reply.model_dump())
        self._run("INSERT OR REPLACE INTO replies VALUES (?, ?)", request + self.suffix, text)

    def forget(self) -> None:
        """Never use the model's replies so far again."""
        self._run("INSERT INTO forgotten VALUES (?)", self.model)
        self.suffix += "+"

    def close(self) -> None:
        self.database.close()
