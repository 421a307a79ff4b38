"""The files of the public data sets: where they are kept, and fetching those that are missing."""

import csv
import os
import time
from functools import cache
from http import HTTPStatus
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from ptda.errors import InputError
from ptda.storage.files import lock, remove_stale, sha256, staged

OTTAWA_LISTING = "https://data.mendeley.com/public-api/datasets/v43hmbwxpm"
OTTAWA_VERSION = 2
"""That of the catalogue's checksums. Unasked, Mendeley lists the newest."""
NOT_DOWNLOADED = {
    "sq_gearbox": (12800, 1800),
    "mfs": (25600, 2388),
    "ims": (20480, 2000),
    "unbalance": (2560, 1263),
    "field": (2551, 1500),  # Its machines' speeds differ, and nothing reads this one.
}
"""The sample rate in Hz and the rpm of each set that users must put in place themselves."""
ATTEMPTS = 4
"""A download ends after this many attempts in a row that get no further."""
PAUSE_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 300
"""A server that asks for a longer pause is not waited for."""
TIMEOUT_SECONDS = 30
BLOCK_BYTES = 2**14
MAX_DOWNLOAD_BYTES = 2**29
# Mendeley refuses the default user agent. Ranges count stored bytes, so nothing may be compressed.
_HEADERS = {"User-Agent": "ptda", "Accept-Encoding": "identity"}
_PASSING_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class Entry(NamedTuple):
    """A row of the catalogue. `rpm` is nominal; it and `url` are empty for Ottawa.

    `condition` is a gearbox's load, Ottawa's speed profile, or CWRU's fault size in thousandths of
    an inch, among which its healthy records are shared out. Only Ottawa has a `trial`.
    """

    dataset: str
    file: str
    label: str
    sample_rate: str
    rpm: str
    sha256: str
    url: str
    condition: str = ""
    trial: str = ""


def catalogue(dataset: str) -> list[Entry]:
    """The files of one data set."""
    rows = csv.DictReader(files("ptda.data").joinpath("catalogue.csv").read_text().splitlines())
    return [Entry(**row) for row in rows if row["dataset"] == dataset]


def data_folder() -> Path:
    """`PTDA_DATA`, or else the user's cache folder."""
    return Path(os.environ.get("PTDA_DATA") or platformdirs.user_cache_dir("ptda")).expanduser()


def _listing(address: str, **query: Any) -> Any:
    listing = requests.get(address, query, headers=_HEADERS, timeout=TIMEOUT_SECONDS)
    listing.raise_for_status()
    return listing.json()


@cache
def _addresses(listing: str) -> dict[str, str]:
    """Of each of Ottawa's files, which lie in a folder for each class."""
    folders = [folder["id"] for folder in _listing(f"{listing}/folders/{OTTAWA_VERSION}")]
    pages = [_listing(f"{listing}/files", folder_id=id_, version=OTTAWA_VERSION) for id_ in folders]
    return {
        item["filename"]: item["content_details"]["download_url"] for page in pages for item in page
    }


def _asked_pause(error: requests.RequestException) -> float:
    """The seconds in a `Retry-After`, which may be a date; 0 if there is none."""
    asked = "" if error.response is None else error.response.headers.get("Retry-After", "")
    try:
        return Retry().parse_retry_after(asked)
    except InvalidHeader:
        return 0.0


def _append_rest(address: str, partial: Path) -> None:
    """Ask for what `partial` lacks. A server that cannot resume sends the whole file again."""
    have = partial.stat().st_size
    headers = _HEADERS | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(address, headers=headers, timeout=TIMEOUT_SECONDS, stream=True) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            partial.write_bytes(b"")
            return
        response.raise_for_status()
        resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with partial.open("ab" if resumed else "wb") as file:
            for block in response.iter_content(BLOCK_BYTES):
                file.write(block)
                if file.tell() > MAX_DOWNLOAD_BYTES:
                    raise InputError("the server sends more than any catalogued file holds")


def _is_lasting(error: requests.RequestException) -> bool:
    status = error.response.status_code if error.response is not None else None
    return status is not None and status < 500 and status not in _PASSING_STATUSES


def _download(entry: Entry, partial: Path) -> None:
    """Fill `partial` until it has the entry's checksum, for as long as attempts get further."""
    furthest = fruitless = 0
    while True:
        try:
            _append_rest(entry.url or _addresses(OTTAWA_LISTING)[entry.file], partial)
            cause, asked = "its checksum is wrong", 0.0
        except requests.RequestException as error:
            cause = str(error) if isinstance(error, requests.HTTPError) else type(error).__name__
            if _is_lasting(error):
                raise InputError(cause) from error
            if (asked := _asked_pause(error)) > LONGEST_WAIT_SECONDS:
                raise InputError(f"the server asks to be left alone for {asked:.0f} s") from error
        if sha256(partial) == entry.sha256:
            return
        size = partial.stat().st_size
        fruitless = 0 if size > furthest else fruitless + 1
        furthest = max(furthest, size)
        if fruitless == ATTEMPTS:
            raise InputError(cause)
        time.sleep(max(fruitless * PAUSE_SECONDS, asked))


def fetch(entry: Entry) -> Path:
    """The path of a file. One that is there, in any subfolder, is used as it is."""
    folder = data_folder() / entry.dataset
    present = sorted(folder.rglob(entry.file), key=lambda path: (len(path.parts), path))
    if present:
        return present[0]
    if entry.dataset in NOT_DOWNLOADED:
        raise InputError(
            f"ptda cannot download {entry.file}. Put it in {folder}; see docs/data.md."
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with lock(data_folder(), entry.dataset):
            remove_stale(folder)
            if not (folder / entry.file).exists():  # Another process may have fetched it by now.
                with staged(folder / entry.file, b"") as partial:
                    _download(entry, partial)
                    partial.replace(folder / entry.file)
        return folder / entry.file
    except (InputError, KeyError) as error:
        cause = error if isinstance(error, InputError) else "the listing lacks it"
        raise InputError(
            f"Could not download {entry.file} from {entry.url or OTTAWA_LISTING} ({cause}). "
            f"Try again, put the file in {folder} yourself, or set PTDA_DATA to where it is."
        ) from error
