"""Files, named by a hash of their content. A file under its name is always whole."""

import errno
import hashlib
import io
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from .errors import NotFound, StoreFull, StoreUnavailable
from .settings import Settings

ID_LENGTH = 32
CHUNK_BYTES = 2**20


class Files:
    """A local folder. With a storage URL, that holds the originals, and the folder holds copies."""

    def __init__(self, settings: Settings) -> None:
        self._url = settings.storage_url
        self._folder = settings.data_dir.resolve() / "files"
        self.scratch = settings.data_dir.resolve() / "scratch"
        """For files that are still being written."""
        for folder in (self._folder, self.scratch):
            folder.mkdir(parents=True, exist_ok=True)

    def put(self, content: bytes | Path | BinaryIO) -> str:
        """Keeps the content, and returns its id."""
        if isinstance(content, Path):
            with content.open("rb") as stream:
                return self.put(stream)
        file_id = self._keep(io.BytesIO(content) if isinstance(content, bytes) else content)
        if self._url:
            with self._remote(file_id) as (storage, name):
                if not storage.exists(name):
                    unfinished = f"{name}.{uuid.uuid4().hex}"  # Not every file system hides a half-written file.
                    storage.put_file(str(self._folder / file_id), unfinished)
                    storage.mv(unfinished, name)
        return file_id

    def path(self, file_id: str) -> Path:
        """Where the file is on this machine. It must not be changed."""
        local = self._folder / file_id
        if not re.fullmatch(f"[0-9a-f]{{{ID_LENGTH}}}", file_id) or not (local.exists() or self.has(file_id)):
            raise NotFound("", f"no file has the id '{file_id}'. Upload it again.")
        if not local.exists():
            with self._remote(file_id) as (storage, name), storage.open(name, "rb") as stream:
                if self._keep(stream) != file_id:
                    raise StoreUnavailable(f"the stored file {file_id} is damaged")
        return local

    def read(self, file_id: str) -> bytes:
        return self.path(file_id).read_bytes()

    def has(self, file_id: str) -> bool:
        if not self._url:
            return (self._folder / file_id).exists()
        with self._remote(file_id) as (storage, name):
            return storage.exists(name)

    def remove(self, file_id: str) -> None:
        (self._folder / file_id).unlink(missing_ok=True)
        if self._url:
            with self._remote(file_id) as (storage, name), suppress(FileNotFoundError):
                storage.rm_file(name)

    def _keep(self, stream: BinaryIO) -> str:
        unfinished, digest = self.scratch / uuid.uuid4().hex, hashlib.sha256()
        try:
            with unfinished.open("wb") as file:
                while chunk := stream.read(CHUNK_BYTES):
                    digest.update(chunk)
                    file.write(chunk)
                file_id = digest.hexdigest()[:ID_LENGTH]
                if (self._folder / file_id).exists():
                    return file_id
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self._folder / file_id)
            _sync_folder(self._folder)
            return file_id
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise StoreFull from error
            raise
        finally:
            unfinished.unlink(missing_ok=True)

    @contextmanager
    def _remote(self, file_id: str) -> Iterator[tuple[Any, str]]:
        try:
            storage, root = self._storage
            yield storage, f"{root}/{file_id}"
        except (StoreFull, StoreUnavailable):
            raise
        except Exception as error:  # Each of fsspec's back ends has errors of its own.
            raise StoreUnavailable(f"the file storage cannot be used: {error}") from error

    @cached_property
    def _storage(self) -> tuple[Any, str]:
        import fsspec

        storage, root = fsspec.url_to_fs(self._url, use_listings_cache=False)
        storage.makedirs(root, exist_ok=True)
        return storage, root.rstrip("/")


def _sync_folder(folder: Path) -> None:
    """Makes a rename outlast a power cut, where the system lets a folder be opened."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
