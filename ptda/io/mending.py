"""Faults of the sensor or the logger that can be undone: wrapped counts, wild samples and drift."""

from collections.abc import Iterator

import numpy as np
from scipy.interpolate import make_lsq_spline

from ptda.errors import InputError
from ptda.io.defects import clipped_share, runs

FEWEST_LEVELS = 16
"""With no more distinct values than this, a signal is pulses and not counts."""
MOST_BITS = 24
FULL_SCALE = 0.05
"""Counts that overflow fill a power of two to within this share."""
EDGE, AT_THE_EDGE = 0.01, 10
"""So many samples within this share of each end of the scale are no tail, but a wrap."""
WILD_SHARE = 0.05
WILD_GAP, CERTAIN_GAP = 3.0, 100.0
"""A real impact rings down through every height. Wild samples stand this factor clear of it."""
FEW_WILD = 8
"""A fault strikes some 30 times in the shortest recording, so as few as this are no fault's."""
LONGEST_PATCH = 4
"""Samples in a row that are bridged. Longer runs are left out."""
BLOCK_SECONDS, BLOCK_REVOLUTIONS = 0.1, 2
"""The offset is measured over blocks of at least both."""
KNOT_BLOCKS, DEGREE, FEWEST_BLOCKS = 5, 5, 4
"""So the fitted drift follows nothing above 1 Hz, or a twentieth of the shaft's speed."""
FIT_POINTS = 16
"""In each block."""
DRIFT = 2.0
"""An offset that moves by this many times the vibration's RMS is a fault of the sensor."""
JUMP, MOST_JUMPS = 4.0, 20
"""A jump is this many times the usual move from block to block. A steady sway has none,
and is too fast for the fit, so it is left as it is."""


def unwrapped(x: np.ndarray, notes: list[str]) -> np.ndarray:
    """(n,) finite samples, with signed counts that were read as unsigned, or overflowed, put back.

    Raises:
        InputError: they overflowed, and change too fast for that to be undone.
    """
    low, high = float(x.min()), float(x.max())
    from_zero, symmetric = 0 <= low < high / 1000, abs(high + low) < FULL_SCALE * (high - low)
    if not (from_zero or symmetric) or np.abs(np.diff(x)).max() < (high - low) / 2:
        return x
    steps = np.diff(np.unique(x))
    if len(steps) < FEWEST_LEVELS:
        return x
    if from_zero:
        signed = np.where(x > high / 2, x - (high + steps.min()), x)
        # Even a sine, which dwells at its ends, narrows by only 1.5 when its halves are swapped.
        if 2 * signed.std() < x.std():
            notes.append("signed counts had been stored as unsigned, and were put back")
            return signed
        return x
    step = float(np.median(steps[steps < 1.5 * steps.min()]))
    bits = np.log2((high - low) / step + 1)
    on_a_grid = (
        bits < MOST_BITS + 1 and np.mean(np.abs(steps / step - np.round(steps / step)) < 0.2) > 0.9
    )
    if not on_a_grid or abs(2 ** (bits - round(bits)) - 1) > FULL_SCALE or clipped_share(x):
        return x
    period = step * 2 ** round(bits)
    smooth = np.unwrap(x, period=period)
    if np.abs(np.diff(smooth)).max() < period / 4:
        notes.append("its counts overflowed, and were put back")
        return smooth
    moves = x[:-1] + 1j * x[1:]  # Each counts once, since a stuck logger repeats its extremes.
    edges = moves.real < low + EDGE * period, moves.real > high - EDGE * period
    if min(len(np.unique(moves[edge])) for edge in edges) >= AT_THE_EDGE:
        raise InputError("its counts overflow and wrap around. Record it with a wider range.")
    return x


def wild_samples(x: np.ndarray) -> np.ndarray:
    """Which of (n,) finite samples lie far beyond all the others."""
    reach = np.abs(x - np.median(x[:: len(x) // 10_000 + 1]))
    count = int(WILD_SHARE * len(x)) + 1
    top = np.sort(np.partition(reach, -count)[-count:])
    for place in np.flatnonzero((top[1:] > WILD_GAP * top[:-1]) & (top[:-1] > 0)):
        wild = reach > top[place]
        is_marker = np.ptp(x[wild]) == 0 and top[place + 1] > 3 * WILD_GAP * top[place]
        if is_marker or len(runs(wild)) <= FEW_WILD or top[place + 1] > CERTAIN_GAP * top[place]:
            return wild
    return np.zeros(len(x), bool)


def patched(x: np.ndarray, notes: list[str]) -> np.ndarray:
    """(n,) finite samples, with wild ones bridged; or made NaN, if many are in a row."""
    wild = wild_samples(x)
    if not wild.any():
        return x
    notes.append(f"{wild.sum()} wild sample(s) left out, such as {x[wild][0]:.6g}")
    x, places = x.copy(), np.arange(len(x))
    x[wild] = np.interp(places[wild], places[~wild], x[~wild])
    for start, stop in runs(wild):
        if stop - start > LONGEST_PATCH:
            x[start:stop] = np.nan
    return x


def _drift(x: np.ndarray, block: int) -> tuple[np.ndarray | None, int | None]:
    """The (n,) slow drift, or None if it is slight; and the block of a jump that is not slow."""
    blocks = x[: len(x) // block * block].reshape(-1, block)
    means = blocks.mean(1, dtype=float)
    if len(blocks) < FEWEST_BLOCKS or np.ptp(means) < DRIFT * np.median(blocks.std(1)):
        return None, None
    size = max(block // FIT_POINTS, 1)
    points = x[: len(x) // size * size].reshape(-1, size).mean(1, dtype=float)
    middles = (np.arange(len(points)) + 0.5) * size - 0.5
    inner = np.linspace(0, len(x), len(blocks) // KNOT_BLOCKS + 1)[1:-1]
    degree = min(DEGREE, len(blocks) - 2)
    knots = np.r_[[0] * (degree + 1), inner, [len(x)] * (degree + 1)]
    drift = make_lsq_spline(middles, points, knots, degree)(np.arange(len(x)))
    left = blocks - drift[: blocks.size].reshape(blocks.shape)
    # What is left of the drift must be small beside the vibration, which may itself swell or fade.
    vibration = np.maximum(left.std(1), np.median(left.std(1)))
    if (np.abs(left.mean(1)) < vibration / DRIFT).all():
        return drift, None
    moves = np.abs(np.diff(means))
    is_slow = JUMP * left.mean(1).std() < means.std()
    is_jump = moves.max() > JUMP * np.quantile(moves, 0.75)
    return None, int(moves.argmax()) if is_slow or is_jump else None


def settled(
    x: np.ndarray, rate: float, shaft_hz: float | None, notes: list[str]
) -> Iterator[tuple[slice, np.ndarray]]:
    """The parts of an (n,) stretch between jumps of its offset, each without its drift."""
    block = int(rate * max(BLOCK_SECONDS, BLOCK_REVOLUTIONS / shaft_hz if shaft_hz else 0))
    pending, jumps = [slice(0, len(x))], 0
    note = "its offset moves, as when a sensor is still settling; that was taken out"
    while pending:
        part = pending.pop()
        drift, jump = _drift(x[part], block)
        if (drift is not None or jump is not None) and note not in notes:
            notes.append(note)
        if jump is None and (not jumps or part.stop - part.start > FEWEST_BLOCKS * block):
            yield part, x[part] if drift is None else (x[part] - drift).astype(x.dtype)
        elif jump is not None:
            if (jumps := jumps + 1) > MOST_JUMPS:
                raise InputError(
                    "its offset keeps jumping. Check the sensor, its cable and its power."
                )
            first = part.start + jump * block
            pending += [slice(first + 2 * block, part.stop), slice(part.start, first)]
