"""Finding a public file: in `TFHNN_DATA`, in the cache, or at its publisher."""

import hashlib
import os
import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path

from tfhnn import progress
from tfhnn.errors import InputError


@cache
def sources() -> dict[str, tuple[str, str]]:
    """The address and SHA-256 of each file, by its path in the data folder."""
    listed = tomllib.loads((files(__package__) / "sources.toml").read_text("utf-8"))["source"]
    return {
        f"{source['folder']}/{name}": (source["url"] + name, sha256)
        for source in listed
        for name, sha256 in source["sha256"].items()
    }


def fetch(name: str) -> bytes:
    """The contents of a public file, once they match its checksum."""
    url, sha256 = sources()[name]
    folder = os.environ.get("TFHNN_DATA")
    path = Path(folder, name) if folder else _download(name, url, sha256)
    if not path.is_file():
        raise InputError(f"{path} is missing. Save {url} there, or unset TFHNN_DATA to download it")
    # The very bytes that are checked are the ones parsed, so the file cannot change in between.
    contents = path.read_bytes()
    if sha256 and hashlib.sha256(contents).hexdigest() != sha256:
        raise InputError(f"{path} does not match its checksum. Replace it with {url}")
    return contents


def _download(name: str, url: str, sha256: str) -> Path:
    import pooch

    path = Path(os.environ.get("TFHNN_CACHE") or pooch.os_cache("tfhnn"), name)
    store = pooch.create(path.parent, "", registry={path.name: sha256 or None})
    store.urls[path.name] = url
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True
    try:
        return Path(store.fetch(path.name, progressbar=progress.shown.get()))
    except ValueError as error:
        raise InputError(f"{url} does not match its checksum, so it was discarded") from error
    except OSError as error:
        raise InputError(
            f"could not download {url} ({type(error).__name__}). "
            f"Check the connection, or save the file as {path}"
        ) from error
    finally:
        logger.disabled = was_disabled
