"""Results on disk, with the recent ones in memory."""

import io
import logging
import sqlite3
import zipfile
from pathlib import Path
from threading import Lock
from typing import Any

import diskcache
import numpy as np
from cachetools import LRUCache
from diskcache.core import MODE_PICKLE

from cellhood.analysis.errors import InputError
from cellhood.analysis.jobs.job import Result

DISK_BYTES = 8 << 30
MEMORY_BYTES = 2 << 30
_log = logging.getLogger(__name__)


class _PlainDisk(diskcache.Disk):
    """diskcache unpickles by default, which would let whoever can write to the folder run code."""

    def get(self, key: Any, raw: bool) -> Any:
        if not raw:
            raise ValueError("The cache holds a pickled key.")
        return super().get(key, raw)

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode == MODE_PICKLE:
            raise ValueError("The cache holds a pickled value.")
        return super().fetch(mode, filename, value, read)


def open_cache(folder: Path, **settings: Any) -> diskcache.Cache:
    """A cache of text and bytes that only its user can read."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return diskcache.Cache(str(folder), disk=_PlainDisk, **settings)
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"The cache in {folder} cannot be used ({error}); delete it, or choose another folder with --cache-dir."
        ) from error


class Store:
    """Holds dataclasses of arrays and numbers. An entry that cannot be read counts as absent."""

    def __init__(self, folder: Path) -> None:
        self._disk = open_cache(folder, size_limit=DISK_BYTES)
        self._memory: LRUCache[str, Any] = LRUCache(MEMORY_BYTES, getsizeof=_size)
        self._lock = Lock()

    def get(self, key: str, result_type: type[Result]) -> Result | None:
        with self._lock:
            result = self._memory.get(key)
        if result is not None:
            return result
        try:
            packed = self._disk.get(key)
            if packed is None:
                return None
            with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
                result = result_type(**{name: array if array.ndim else array.item() for name, array in archive.items()})
        except (OSError, EOFError, ValueError, zipfile.BadZipFile, sqlite3.Error) as error:
            _log.warning("A cached result could not be read (%s), so it is computed again.", error)
            return None
        self._remember(key, result)
        return result

    def set(self, key: str, result: Any) -> None:
        packed = io.BytesIO()
        np.savez(packed, allow_pickle=False, **vars(result))
        packed.seek(0)
        try:
            self._disk.set(key, packed, read=True, retry=True)
        except (OSError, sqlite3.Error) as error:
            _log.warning("A result could not be saved (%s); check the space in the cache folder.", error)
        self._remember(key, result)

    def close(self) -> None:
        self._disk.close()

    def _remember(self, key: str, result: Any) -> None:
        with self._lock:
            self._memory[key] = result


def _size(result: Any) -> int:
    # Capped, so that a huge result cannot push out the others that one view needs beside it.
    return min(sum(np.asarray(part).nbytes for part in vars(result).values()), MEMORY_BYTES // 8)
