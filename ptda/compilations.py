"""A cache of compiled programs, kept small and sound."""

import os
import re
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

MAX_BYTES = 2**28
SHORTEST_SECONDS = 0.2
"""Quicker compilations are not worth keeping."""
_ENTRY = re.compile(r"(?P<program>.+)-[0-9a-f]{64}-cache")
_UNREADABLE = re.compile(r"Error reading persistent compilation cache entry for '(?P<program>.+?)'")


def _entries(folder: Path) -> dict[Path, str]:
    """JAX's entries in a folder, and the program that each is of."""
    found = {path: _ENTRY.fullmatch(path.name) for path in folder.glob("*-cache")}
    return {path: match["program"] for path, match in found.items() if match}


def _drop_unreadable_entries(folder: Path) -> None:
    """JAX only warns of a damaged entry, and will not write over it. Once it is gone, it does."""
    show = warnings.showwarning

    def drop_or_show(message: Warning | str, *arguments: Any, **options: Any) -> None:
        if unreadable := _UNREADABLE.match(str(message)):
            for path, program in _entries(folder).items():
                if program == unreadable["program"]:
                    path.unlink(missing_ok=True)
        else:
            show(message, *arguments, **options)

    warnings.filterwarnings("always", _UNREADABLE.pattern)
    warnings.showwarning = drop_or_show


def _configure(name: str, value: object) -> None:
    """JAX reads the environment when it is imported, which most diagnoses never need."""
    if jax := sys.modules.get("jax"):
        jax.config.update(name, value)
    else:
        os.environ[name.upper()] = str(value)


@cache
def reuse_compilations() -> None:
    """Keep compilations in the user's cache folder. One that the user chose is left to JAX."""
    folder, jax = platformdirs.user_cache_path("ptda") / "programs", sys.modules.get("jax")
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    chosen = (
        os.environ.get("JAX_COMPILATION_CACHE_DIR") or jax and jax.config.jax_compilation_cache_dir
    )
    if chosen or not os.access(nearest, os.W_OK):
        return
    _configure("jax_persistent_cache_min_compile_time_secs", SHORTEST_SECONDS)
    _configure("jax_compilation_cache_dir", str(folder))
    _configure("jax_compilation_cache_max_size", MAX_BYTES)
    _drop_unreadable_entries(folder)
    if jax:  # At its first compilation it settled on having no cache.
        from jax.experimental.compilation_cache.compilation_cache import reset_cache

        reset_cache()
