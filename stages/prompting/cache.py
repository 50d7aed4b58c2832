"""Every reply, kept on disk for all of a user's workspaces, experiments and nightly runs."""

import json
import sqlite3
import threading
from pathlib import Path

from ..core.errors import UserError
from ..core.files import digest, user_cache
from .answers import Reply


def cache_file() -> Path:
    """The path of this user's one database of replies."""
    return user_cache() / "replies.sqlite"


class ReplyCache:
    """One model's replies in an SQLite file, which threads and processes may share.

    A reply is found by the digest of its request, so the file holds no story and no key.
    """

    def __init__(self, file: Path, model: object) -> None:
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.file = file
        self.model = digest(model)
        self.lock = threading.Lock()
        self.database = sqlite3.connect(
            file, timeout=60, isolation_level=None, check_same_thread=False
        )
        self._run("CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, reply TEXT)")
        self._run("CREATE TABLE IF NOT EXISTS forgotten (model TEXT)")
        self._run("PRAGMA synchronous = OFF")  # a killed process still loses nothing
        # A digest does not say whose request it is, so forgetting gives the model new keys.
        times_forgotten = len(self._run("SELECT model FROM forgotten WHERE model = ?", self.model))
        self.suffix = "+" * times_forgotten

    def _run(self, statement: str, *values: str) -> list[tuple[bytes]]:
        try:
            with self.lock:
                return self.database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise UserError(f"cannot use the cache of replies, {self.file}: {error}") from None

    def get(self, request: str) -> Reply | None:
        """The reply to the request with this digest. None if there is none, or it is damaged."""
        key = request + self.suffix
        found = self._run("SELECT CAST(reply AS BLOB) FROM replies WHERE request = ?", key)
        if not found:
            return None
        try:
            return Reply.model_validate(json.loads(found[0][0]))
        except (ValueError, TypeError, RecursionError):
            return None

    def put(self, request: str, reply: Reply) -> None:
        """Keep the reply to the request with this digest, in place of any earlier one."""
        text = json.dumps(reply.model_dump())
        self._run("INSERT OR REPLACE INTO replies VALUES (?, ?)", request + self.suffix, text)

    def forget(self) -> None:
        """Never use the model's replies so far again."""
        self._run("INSERT INTO forgotten VALUES (?)", self.model)
        self.suffix += "+"

    def close(self) -> None:
        """Close the database. Every reply is already on disk."""
        self.database.close()
