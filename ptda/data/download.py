"""The files of the public data sets: where they are kept, and fetching those that are missing."""

import csv
import os
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import platformdirs
import pooch
import requests

from ptda.errors import InputError

OTTAWA_LISTING = "https://data.mendeley.com/public-api/datasets/v43hmbwxpm"
_HEADERS = {"User-Agent": "ptda"}  # Mendeley refuses the default one.


class Entry(NamedTuple):
    """A row of the catalogue. `rpm` is nominal; it and `url` are empty for Ottawa."""

    dataset: str
    file: str
    label: str
    sample_rate: str
    rpm: str
    sha256: str
    url: str


def catalogue(dataset: str) -> list[Entry]:
    """The files of one data set."""
    rows = csv.DictReader(files("ptda.data").joinpath("catalogue.csv").read_text().splitlines())
    return [Entry(**row) for row in rows if row["dataset"] == dataset]


def data_folder() -> Path:
    """`PTDA_DATA`, or else the user's cache folder."""
    return Path(os.environ.get("PTDA_DATA") or platformdirs.user_cache_dir("ptda")).expanduser()


def _listed_address(name: str) -> str:
    listing = requests.get(OTTAWA_LISTING, headers=_HEADERS, timeout=30)
    listing.raise_for_status()
    found = {item["filename"]: item["content_details"] for item in listing.json()["files"]}
    return str(found[name]["download_url"])


def fetch(entry: Entry) -> Path:
    """The path of a file. One that is there, in any subfolder, is used as it is."""
    folder = data_folder() / entry.dataset
    present = sorted(folder.rglob(entry.file), key=lambda path: (len(path.parts), path))
    if present:
        return present[0]
    try:
        downloader = pooch.HTTPDownloader(headers=_HEADERS, timeout=30)
        address = entry.url or _listed_address(entry.file)
        return Path(
            pooch.retrieve(address, entry.sha256, entry.file, folder, downloader=downloader)
        )
    except (requests.RequestException, ValueError, KeyError) as error:
        cause = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
        raise InputError(
            f"Could not download {entry.file} from {entry.url or OTTAWA_LISTING} ({cause}). "
            f"Try again, put the file in {folder} yourself, or set PTDA_DATA to where it is."
        ) from error
