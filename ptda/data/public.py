"""Readers of the public data sets."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pandas as pd

from ptda.data.download import NOT_DOWNLOADED, Entry, catalogue, data_folder, fetch
from ptda.errors import InputError, require_choice
from ptda.io.readers import read_channels
from ptda.io.recording import Recording
from ptda.signal.bearing import Orders, fault_orders
from ptda.signal.tachometer import shaft_angle
from ptda.storage.files import sha256

_6205 = Orders(inner=5.4152, outer=3.5848, ball=4.7135, cage=0.3983)
ORDERS = {
    "cwru": _6205,
    "hit_sm": _6205,
    # Unpublished. Inner and outer were measured from labelled records; the others are guesses.
    "uestc": Orders(inner=4.92, outer=3.0, ball=3.98, cage=0.38),
    # N205 and NU205 with an assumed pitch of 38.5 mm. Sources disagree.
    "jnu": Orders(inner=6.50, outer=4.09, ball=5.32, cage=0.409),
    "ottawa": fault_orders(9, 7.94, 38.52),
}
ENCODER_PULSES = 1024


def _steady(entry: Entry, signal: np.ndarray, rpm: float | None = None) -> Recording:
    speed = rpm or float(entry.rpm)
    return Recording.steady(signal, float(entry.sample_rate), speed, entry.label, entry.file)


def read_cwru(path: Path, entry: Entry) -> Recording:
    """The drive-end channel with the record's own number, or the only one there is."""
    channels = {channel.name: channel.values for channel in read_channels(path).channels}
    stems = [name.removesuffix("_DE_time") for name in channels if name.endswith("_DE_time")]
    own = f"X{path.stem.zfill(3)}"
    if own not in stems and len(stems) != 1:
        raise InputError(f"it has no variable {own}_DE_time. Download it again.")
    stem = own if own in stems else stems[0]
    rpm = channels.get(f"{stem}RPM")
    return _steady(entry, channels[f"{stem}_DE_time"], None if rpm is None else float(rpm[0]))


def _read_single(path: Path, entry: Entry) -> Recording:
    return _steady(entry, read_channels(path).only().values)


def _read_columns(path: Path, entry: Entry) -> Recording:
    return _steady(entry, np.stack([c.values for c in read_channels(path).channels], 1))


def _read_phm2009(path: Path, entry: Entry) -> Recording:
    try:
        columns = pd.read_csv(path, sep=r"\s+", header=None, dtype=np.float32).to_numpy()
        signal, tacho = columns[:, :2], columns[:, 2]
    except Exception as error:
        raise InputError("it is not a zip of three columns. Download it again.") from error
    angle = shaft_angle(tacho, 10)
    return Recording(signal, float(entry.sample_rate), angle, entry.label, entry.file)


def read_ottawa(path: Path, entry: Entry) -> Recording:
    """`Channel_1` is the vibration and `Channel_2` the encoder."""
    contents = read_channels(path)
    signal = contents.named("Channel_1").values.astype(np.float32)[:, None]
    angle = shaft_angle(contents.named("Channel_2").values, ENCODER_PULSES)
    return Recording(signal, float(entry.sample_rate), angle, entry.label, entry.file)


READERS: dict[str, Callable[[Path, Entry], Recording]] = {
    "cwru": read_cwru,
    "hit_sm": _read_single,
    "uestc": _read_single,
    "jnu": _read_single,
    "sq_gearbox": _read_single,
    "mfs": _read_single,
    "unbalance": _read_single,
    "field": _read_single,
    "ims": _read_columns,
    "phm2009": _read_phm2009,
    "ottawa": read_ottawa,
}


def read_entry(entry: Entry) -> Recording:
    """One catalogued file, downloaded if it is missing."""
    path = fetch(entry)
    try:
        recording = READERS[entry.dataset](path, entry)
        if not np.isfinite(recording.signal).all():
            raise InputError("it has missing samples.")
    except InputError as error:
        raise InputError(f"{path}: {error} If you delete it, ptda downloads it.") from error
    return recording


def matching(dataset: str, pattern: str) -> list[Entry]:
    """The files of a data set whose names fit a pattern."""
    if dataset not in NOT_DOWNLOADED:
        return [entry for entry in catalogue(dataset) if fnmatch(entry.file, pattern)]
    rate, rpm = map(str, NOT_DOWNLOADED[dataset])
    names = sorted(path.name for path in (data_folder() / dataset).glob(pattern))
    # With no such file, fetching the pattern itself says where to put them.
    return [Entry(dataset, name, "", rate, rpm, "", "") for name in names or [pattern]]


def recordings(dataset: str) -> Iterator[Recording]:
    """Every recording of a public data set, one at a time."""
    require_choice("data set", dataset, [name for name in READERS if catalogue(name)])
    return map(read_entry, catalogue(dataset))


def checksums(dataset: str) -> dict[str, str]:
    """The SHA-256 of each file as it lies on disk."""
    return {entry.file: sha256(fetch(entry)) for entry in catalogue(dataset)}
