"""The rows of an evaluation, in an SQLite file. A row is there whole or not at all."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

VERSION = 1
APPLICATION = 0x69726B74  # "irkt"
SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {APPLICATION};
    PRAGMA user_version = {VERSION};
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE rows (
        image TEXT, task TEXT, method TEXT, digest TEXT, scores TEXT, features BLOB, picture BLOB,
        PRIMARY KEY (image, task, method)
    );
    COMMIT;
"""


class Row(NamedTuple):
    """One restoration of one photo.

    Attributes:
        digest: Of the clean photo.
        scores: Its metrics and its costs.
        features: Inception's float32 features of the result and of the photo, for FID and KID.
        picture: The result as PNG, if it is kept.
    """

    image: str
    task: str
    method: str
    digest: str
    scores: dict[str, Any]
    features: bytes | None = None
    picture: bytes | None = None


class Store:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self.database, self.path = database, path

    def agree(self, settings: Mapping[str, Any]) -> None:
        """Record ``settings``, or refuse them if the rows so far were made with others."""
        stored = self.settings() if self.digests() else {}
        for name, value in settings.items():
            if stored.get(name, value) != value:
                raise ValueError(
                    f"{self.path.parent} holds rows made with {name} = {stored[name]}, but now it "
                    f"is {value}. Use the same settings to go on, or another folder."
                )
        with self.database:
            pairs = ((name, json.dumps(value)) for name, value in settings.items())
            self.database.executemany("REPLACE INTO settings VALUES (?, ?)", pairs)

    def settings(self) -> dict[str, Any]:
        pairs = self.database.execute("SELECT name, value FROM settings")
        return {name: json.loads(value) for name, value in pairs}

    def add(self, rows: Iterable[Row]) -> None:
        packed = ((*row[:4], json.dumps(row.scores), *row[5:]) for row in rows)
        with self.database:
            self.database.executemany("REPLACE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)", packed)

    def digests(self) -> dict[tuple[str, str, str], str]:
        """For the image, task and method of each row, the digest of its photo."""
        found = self.database.execute("SELECT image, task, method, digest FROM rows")
        return {(image, task, method): digest for image, task, method, digest in found}

    def row(self, image: str, task: str, method: str) -> Row:
        query = "SELECT * FROM rows WHERE image = ? AND task = ? AND method = ?"
        *names, scores, features, picture = self.database.execute(
            query, (image, task, method)
        ).fetchone()
        return Row(image, task, method, names[3], json.loads(scores), features, picture)


@contextmanager
def opened(path: Path) -> Iterator[Store]:
    """The store at ``path``, which is made if it is not there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.executescript(SCHEMA)
            kind, version = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
            if kind != APPLICATION:
                raise ValueError(f"{path} is another program's database. Choose another folder.")
            if version > VERSION:
                raise ValueError(
                    f"{path} has evaluation format {version}, but this irkit reads up to "
                    f"{VERSION}. Upgrade irkit."
                )
            yield Store(database, path)
    except sqlite3.Error as error:
        raise OSError(f"Cannot use {path}: {error}.") from error
