"""WAV, RF64, Wave64 and FLAC, through libsndfile."""

import os
import re
import warnings
from pathlib import Path

import numpy as np
import soundfile
from scipy.io import wavfile

from ptda.errors import InputError
from ptda.io.channels import Channel, Contents, check_size

STREAMED = 2**31 - 2**16
"""A recorder that cannot go back to its header leaves a length of at least this in a WAV file."""
# libsndfile reads what there is of a cut-off file, and only logs the shortfall.
_SHORTFALLS = (
    r"data : (?P<stated>\d+) \(should be (?P<found>\d+)\)",
    r"(?i)riff( size)? *: (?P<stated>\d+) \(should be (?P<found>\d+)\)",
)
TRAILER_BYTES = 64


def _is_cut_off(info: "soundfile._SoundFileInfo") -> bool:
    if info.format not in ("RF64", "W64"):
        sizes = re.search(_SHORTFALLS[0], info.extra_info)
        return bool(sizes and int(sizes["found"]) < int(sizes["stated"]) < STREAMED)
    sizes = re.search(_SHORTFALLS[1], info.extra_info)
    return bool(sizes and int(sizes["found"]) + TRAILER_BYTES < int(sizes["stated"]))


def _wide_samples(path: Path) -> tuple[np.ndarray, int]:
    """Whole numbers of over 32 bits, which libsndfile does not read, as shares of full scale."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=wavfile.WavFileWarning)
        warnings.filterwarnings("error", "Reached EOF")
        rate, counts = wavfile.read(path)
    check_size(len(counts), counts.size)
    return counts.reshape(len(counts), -1) / 2.0 ** (8 * counts.itemsize - 1), rate


def _samples(path: Path) -> tuple[np.ndarray, int]:
    name = os.fsencode(path) if os.name == "posix" else path  # It need not be UTF-8.
    try:
        info = soundfile.info(name)
    except soundfile.LibsndfileError as error:
        if "unimplemented format" not in error.error_string:
            raise
        return _wide_samples(path)
    check_size(info.frames, info.frames * info.channels)
    samples, rate = soundfile.read(name, dtype="float32", always_2d=True)
    if _is_cut_off(info) or len(samples) < info.frames:
        raise InputError("it is cut off. Copy or export it again.")
    return samples, rate


def read(path: Path) -> Contents:
    samples, rate = _samples(path)
    return Contents([Channel(str(n), x, number=n) for n, x in enumerate(samples.T, 1)], rate)
