"""A progress bar with the time left, on standard error and only in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import Progress

Advance = Callable[[float], None]


@contextmanager
def progress_bar(description: str, total: float) -> Iterator[Advance]:
    """Gives a function that moves the bar on by some amount of `total`."""
    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    with Progress(console=console, disable=hidden, speed_estimate_period=600) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))
