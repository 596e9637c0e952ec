"""Download a dataset's published files with pooch, which checks them and retries."""

import logging
import os
from pathlib import Path
from typing import Any

import pooch
import requests
from tqdm import tqdm

from solutions.data.catalogue import DatasetInfo
from solutions.errors import DataError

TIMEOUT_SECONDS = (5.0, 15.0)  # Without a connection, and without a byte.
RETRIES = 2
# Some sites refuse the user agent that requests sends by default.
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Loaderlab)", "Accept-Encoding": "identity"}


def download(dataset: DatasetInfo, folder: Path) -> list[Path]:
    """Download the files into ``folder``, and list them. When a site fails, the next goes on."""
    pooch.get_logger().setLevel(logging.WARNING)  # Its notes name our scratch folder.
    sites, checksums = dataset.sites, dict(dataset.downloads)
    if mirror := os.environ.get("LOADERLAB_MIRROR"):
        sites = (f"{mirror.rstrip('/')}/{dataset.name}/",)
        # A mirror may hold files that were compressed again, as Debian's are. That is safe where
        # each unpacked file has a checksum of its own.
        if dataset.contents.pinned:
            checksums = dict.fromkeys(checksums)
    failures = []
    for site in sites:
        source = pooch.Pooch(folder, site, checksums, retry_if_failed=RETRIES)
        try:
            for name in checksums:
                source.fetch(name, downloader=_with_progress_bar)
        except (requests.RequestException, ValueError) as error:
            failures.append(f"{site}{name} {_cause(error)}")
        else:
            return [folder / name for name in checksums]
    raise DataError(";\n".join(failures))


def _with_progress_bar(*arguments: Any) -> None:
    # A bar of text, because pooch's own needs ipywidgets in a notebook.
    with tqdm(total=1, ncols=79, unit="B", unit_scale=True) as bar:
        pooch.HTTPDownloader(bar, 2**14, timeout=TIMEOUT_SECONDS, headers=_HEADERS)(*arguments)


def _cause(error: Exception) -> str:
    """Put a failed download in words that follow the file's address."""
    match error:
        case requests.HTTPError(response=response) if response is not None:
            return f"answered {response.status_code} {response.reason}"
        case requests.exceptions.SSLError():
            return "has a certificate that this computer does not trust"
        case requests.exceptions.ChunkedEncodingError():
            return "broke off before the end"
        # Silence in the middle of a file comes as a ConnectionError.
        case requests.Timeout() | requests.ConnectionError() if "timed out" in str(error):
            return "stopped answering"
        case requests.ConnectionError():
            return "cannot be reached: you may be offline"
        case requests.RequestException():
            return f"cannot be read ({error})"
    return "sent a file with the wrong checksum: it is damaged, or the network wants a login"
