"""Files from Hugging Face, kept in its cache and checked against its own checksums."""

import hashlib
import logging
import re
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from rig.errors import RigError
from rig.problems import Problem

log = logging.getLogger(__name__)

# How long a failure is remembered, so that each trial of a study doesn't wait for the same one.
_RETRY_S = 300
# A file is downloaded at most this often in a row, if it keeps arriving damaged.
_MOST_DOWNLOADS = 2
# How long to wait for a checksum of a file that is here already.
_CHECKSUM_TIMEOUT_S = 3.0


class FetchError(RigError):
    """Its text is the cause, and what can be done about it on this machine."""


def cached(repository: str, file: str) -> Path | None:
    """Where the file lies in the cache, whole or not. Nothing is asked of the hub."""
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(repository, file)
    except OSError:
        return None
    return Path(found) if isinstance(found, str) else None


def fetched(repository: str, file: str) -> Path:
    """The whole file: from the cache, or else downloaded into it."""
    path = cached(repository, file)
    if path and _is_whole(path, repository, file):
        return path
    found = _download(repository, file, path, time.monotonic() // _RETRY_S)
    if isinstance(found, Problem):
        raise FetchError(found)
    # Only failures are to be remembered.
    _download.cache_clear()
    return found


@cache
def _download(repository: str, file: str, damaged: Path | None, period: float) -> Path | Problem:
    """The file, in place of a `damaged` copy; or what went wrong, which holds for the `period`."""
    from huggingface_hub import hf_hub_download

    name = Path(file).name
    before = f"The copy of {name} in the cache was damaged. " if damaged else ""
    log.info("%sFetching %s from Hugging Face; this happens once.", before, name)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        for _ in range(_MOST_DOWNLOADS):
            if damaged:
                _remove(damaged)
            path = Path(hf_hub_download(repository, file, force_download=damaged is not None))
            if _is_whole(path, repository, file):
                return path
            damaged = path
        _remove(path)
    except Exception as error:  # noqa: BLE001 - the hub's and its libraries' errors share no base
        return Problem("cached_copy_damaged", name=name, cause=_cause(error)) if before else _cause(error)
    return Problem("download_damaged", name=name, times=_MOST_DOWNLOADS)


def _remove(path: Path) -> None:
    """A cached file is usually a link to a blob, and the hub's library would link a new one to the same."""
    path.resolve().unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def _is_whole(path: Path, repository: str, file: str) -> bool:
    """By SHA-256 for a large file, and by Git's blob hash for a small one. With no checksum, it passes."""
    checksum = path.readlink().name if path.is_symlink() else _checksum_from_hub(path, repository, file)
    if re.fullmatch("[0-9a-f]{64}", checksum):
        digest = hashlib.sha256()
    elif re.fullmatch("[0-9a-f]{40}", checksum):
        digest = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
    else:
        return True
    with path.open("rb") as content:
        return hashlib.file_digest(content, lambda: digest).hexdigest() == checksum


def _checksum_from_hub(path: Path, repository: str, file: str) -> str:
    """For a cache without links, as on Windows, whose files are not named by theirs. Empty when offline."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    commit = path.parents[len(Path(file).parts) - 1].name
    try:
        url = hf_hub_url(repository, file, revision=commit)
        return get_hf_file_metadata(url, timeout=_CHECKSUM_TIMEOUT_S).etag or ""
    except Exception:  # noqa: BLE001 - as above
        return ""


def _cause(error: BaseException) -> Problem:
    """The hub's library wraps nearly every failure in one error, so the whole chain is read."""
    from huggingface_hub import constants

    chain, hub = list(_chain(error)), urlsplit(constants.ENDPOINT)
    # By name, since releases of the hub's library are built on different HTTP libraries.
    kinds = {kind.__name__ for each in chain for kind in type(each).__mro__}
    status = next((each.response.status_code for each in chain if hasattr(each, "response")), None)
    proxies = {} if proxy_bypass(hub.hostname or "") else getproxies()
    proxy = proxies.get(hub.scheme) or proxies.get("all")
    if "OfflineModeIsEnabled" in kinds:
        return Problem("downloads_off")
    if "SSLCertVerificationError" in kinds:
        return Problem("certificate_untrusted", host=hub.hostname)
    if "ProxyError" in kinds or status == 407 or (proxy and "TransportError" in kinds):
        # A proxy's address may hold a password.
        named = f" {proxy.rpartition('@')[2].rpartition('//')[2].rstrip('/')}" if proxy else ""
        return Problem("proxy_refused", proxy=named)
    if status in (401, 403):
        return Problem("download_forbidden", status=status, host=hub.hostname)
    if status:
        return Problem("hub_answered", host=hub.hostname, status=status, gone=status == 404)
    if "FileMetadataError" in kinds:
        return Problem("download_intercepted", host=hub.hostname)
    if "TransportError" in kinds:
        return Problem("hub_unreachable", host=hub.hostname)
    if disk := next((each for each in chain if isinstance(each, OSError) and each.strerror), None):
        return Problem("cache_unwritable", cache=constants.HF_HUB_CACHE, cause=disk.strerror)
    return Problem("download_failed", kind=type(error).__name__, cause=error)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
