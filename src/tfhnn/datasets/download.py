"""Finding a public file: in `TFHNN_DATA`, in the cache, or at its publisher."""

import hashlib
import os
import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path

from tfhnn._runtime import progress
from tfhnn.exceptions import InputError


@cache
def sources() -> dict[str, tuple[str, str]]:
    """The address and checksum of each file, by its path in the data folder."""
    listed = tomllib.loads((files(__package__) / "sources.toml").read_text("utf-8"))
    return {
        name: (url + Path(name).name, checksum)
        for url, checksums in listed.items()
        for name, checksum in checksums.items()
    }


def fetch(name: str) -> bytes:
    """The contents of a public file, once they match its checksum."""
    url, checksum = sources()[name]
    if not (folder := os.environ.get("TFHNN_DATA")):
        return _download(name, url, checksum)
    path = Path(folder, name)
    if not path.is_file():
        raise InputError(f"{path} is missing. Save {url} there, or unset TFHNN_DATA to download it")
    # The very bytes that are checked are the ones parsed, so the file cannot change in between.
    contents = path.read_bytes()
    if not _matches(contents, checksum):
        raise InputError(f"{path} does not match its checksum. Replace it with {url}")
    return contents


def _matches(contents: bytes, checksum: str) -> bool:
    """A checksum is a SHA-256 or, after "git:", the id of a git blob."""
    if checksum.startswith("git:"):
        return hashlib.sha1(b"blob %d\0" % len(contents) + contents).hexdigest() == checksum[4:]
    return hashlib.sha256(contents).hexdigest() == checksum


def _download(name: str, url: str, checksum: str) -> bytes:
    import pooch

    path = Path(os.environ.get("TFHNN_CACHE") or pooch.os_cache("tfhnn"), name)
    if path.is_file() and _matches(contents := path.read_bytes(), checksum):
        return contents
    path.unlink(missing_ok=True)
    store = pooch.create(path.parent, "", registry={path.name: None})  # it knows no git blobs
    store.urls[path.name] = url
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True
    try:
        store.fetch(path.name, progressbar=progress.shown.get())
    except OSError as error:
        raise InputError(
            f"could not download {url} ({type(error).__name__}). "
            f"Check the connection, or save the file as {path}"
        ) from error
    finally:
        logger.disabled = was_disabled
    if not _matches(contents := path.read_bytes(), checksum):
        path.unlink()
        raise InputError(f"{url} does not match its checksum, so it was discarded")
    return contents
