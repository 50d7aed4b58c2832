"""Every reply, kept on disk for all of a user's workspaces, experiments and nightly runs."""

import json
import sqlite3
import threading
from pathlib import Path

from ..core.errors import UserError
from ..core.files import user_cache
from .answers import Reply


def cache_file() -> Path:
    return user_cache() / "replies.sqlite"


class ReplyCache:
    """By the digest of a request, so it holds no story and no key."""

    def __init__(self, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.file, self.lock = file, threading.Lock()
        self.database = sqlite3.connect(file, 60, isolation_level=None, check_same_thread=False)
        self._run("CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, reply TEXT)")
        self._run("PRAGMA synchronous = OFF")  # a killed process still loses nothing

    def _run(self, statement: str, *values: str) -> list[tuple[str]]:
        try:
            with self.lock:
                return self.database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise UserError(f"cannot use the cache of replies, {self.file}: {error}") from None

    def get(self, request: str) -> Reply | None:
        found = self._run("SELECT reply FROM replies WHERE request = ?", request)
        return json.loads(found[0][0]) if found else None

    def put(self, request: str, reply: Reply) -> None:
        self._run("INSERT OR REPLACE INTO replies VALUES (?, ?)", request, json.dumps(reply))

    def close(self) -> None:
        self.database.close()
