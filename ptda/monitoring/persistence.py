"""Whether a finding persists in a series of recordings, and since when."""

from typing import NamedTuple

import numpy as np

CONFIRMING, WINDOW = 3, 4
"""A finding persists from a recording on if it is in so many of so many."""
CLEARING = 3
"""So many recordings in a row that are clearly without it end it."""


class Episode(NamedTuple):
    """The place of the recording with which a finding began to persist, and whether it is over."""

    start: int
    over: bool


def latest_episode(
    shown: np.ndarray, absent: np.ndarray, confirming: int = CONFIRMING, window: int = WINDOW
) -> Episode | None:
    """From (n,) flags in order of time. A doubtful recording is neither `shown` nor `absent`.

    A faint fault comes and goes, so a gap splits an episode only if it is longer than what
    came before it.
    """
    start, gap = None, 0
    for place in range(len(shown)):
        if shown[place] and shown[place : place + window].sum() >= confirming:
            if start is None or gap >= max(CLEARING, place - gap - start):
                start = place
            gap = 0
        elif absent[place]:
            gap += 1
    if start is None:
        return None
    return Episode(start, over=bool(gap >= CLEARING and not shown[-CLEARING:].sum() > 1))
