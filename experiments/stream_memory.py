"""The peak memory of `fit_stream` on a long stream of simulated spectra. It is for Linux."""

import itertools
import resource
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

import ptda

BATCH, LENGTH, CHANNELS, CLASSES = 64, 1024, 8, 4


def batches(gain: float) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Noise, with a peak whose place is the class. Every batch is a new array."""
    rng, labels = np.random.default_rng(0), np.arange(BATCH) % CLASSES
    peaks = np.exp(-0.5 * ((np.arange(LENGTH) - 100 - 200 * labels[:, None]) / 8) ** 2)
    marks = (gain * peaks[..., None]).astype(np.float32)
    while True:
        yield marks + rng.random((BATCH, LENGTH, CHANNELS), np.float32), labels


def main(out: Path = Path("runs/speed/stream.csv"), gigabytes: float = 10.0) -> None:
    steps, began = int(gigabytes * 1e9 / (2 * BATCH * LENGTH * CHANNELS * 4)) + 1, time.monotonic()
    target = (x for x, _ in batches(0.8))
    model = ptda.fit_stream("ptpai", batches(1.0), target, CLASSES, steps=steps)
    ((x, y),) = itertools.islice(batches(0.8), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    took = f"{time.monotonic() - began:.0f} s and {peak:.2f} GB of memory"
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(f"job,takes\n`fit_stream` on {gigabytes:g} GB,{took}\n")
    print(out.read_text())
    print(f"Accuracy: {(model.predict(x) == y).mean():.3f}")


if __name__ == "__main__":
    typer.run(main)
