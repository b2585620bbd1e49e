"""Arrays on disk, keyed by content. Losing any of it costs only time."""

import logging
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from backend.arrays import Ints

log = logging.getLogger(__name__)
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class ArrayCache:
    """Safe across threads and processes. A failed read is a miss, and a failed write is dropped."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._warned = False

    def read(self, keys: Iterable[bytes]) -> dict[bytes, dict[str, Ints]]:
        found = {}
        with self._surviving(), closing(self._connect()) as database:
            for key in keys:
                row = database.execute("SELECT checksum, data FROM arrays WHERE key = ?", (key,)).fetchone()
                if row and isinstance(row[1], bytes) and zlib.crc32(row[1]) == row[0]:
                    found[key] = load(row[1])
        return found

    def write(self, entries: Mapping[bytes, Mapping[str, Ints]]) -> None:
        if not entries:
            return
        blobs = {
            key: save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
            for key, arrays in entries.items()
        }
        with self._surviving(), closing(self._connect()) as database, database:
            database.executemany(
                "INSERT OR REPLACE INTO arrays VALUES (?, ?, ?)",
                [(key, zlib.crc32(blob), blob) for key, blob in blobs.items()],
            )

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(self._path, timeout=30)
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS arrays (key BLOB PRIMARY KEY, checksum INT, data BLOB)")
        return database

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_DAMAGED):
                log.warning("The feature cache %s was damaged, and is being rebuilt.", self._path)
                self._path.unlink(missing_ok=True)
            elif not self._warned:
                self._warned = True
                log.warning(
                    "The feature cache %s cannot be used (%s). Work goes on in memory, and a restart will "
                    "encode again. Free some disk space, or move the cache with RELLOOP_CACHE.",
                    self._path,
                    error,
                )
