"""From folders and patterns to the recordings in them."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from ptda.errors import InputError
from ptda.io.sniffing import read_text
from ptda.io.table import HEAD_BYTES, MAX_ROWS, is_table
from ptda.storage.files import PathLike, shown

_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|notes)(\.txt)?|sensors\.csv|~\$.*|.*\.(md|pdf|docx?|odt|rtf|html?|xml"
    r"|json|ya?ml|toml|ini|db|sqlite(-journal)?|log|png|jpe?g|svg|py|m|ipynb|sh|bat|tdms_index)",
    re.I,
)
_OUR_ARRAYS = re.compile(r"(arrays|weights|\d{6}|round-\d+)-[0-9a-f]{16}\.npz")


def _is_our_output(path: Path) -> bool:
    """Stored arrays, checkpoints, and a sweep's tables."""
    if _OUR_ARRAYS.fullmatch(path.name) or any(
        re.fullmatch(r"round-\d+-[0-9a-f]{16}", p) for p in path.parts
    ):
        return True
    root = (
        path.parent
        if path.name == "results.csv"
        else path.parent.parent
        if path.parent.name in ("tables", "figures")
        else None
    )
    return root is not None and (root / "config.json").is_file() and (root / "runs").is_dir()


def natural(path: Path) -> list[tuple[int, str]]:
    """A key that puts run2 before run10."""
    parts = re.split(r"(\d+)", str(path).casefold())
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in parts]


def _is_recording(path: Path, neighbours: set[str]) -> bool:
    """An index is known by naming other files in its folder."""
    if not path.is_file() or _PAPERWORK.fullmatch(path.name) or is_table(path):
        return False
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return True
    cells = {cell.strip() for cell in re.split(r'[,;|\t\n"]', read_text(path, HEAD_BYTES))}
    named = {name for name in cells & neighbours if not name.isdecimal()}
    return len(named - {path.name}) < 2


def is_many(path: PathLike) -> bool:
    """Whether it is a folder or a pattern, rather than the name of one file."""
    return Path(path).is_dir() or not Path(path).exists() and bool(re.search(r"[*?[]", str(path)))


def _found(source: Path, notices: list[str]) -> list[Path]:
    matches = source.iterdir() if source.is_dir() else glob.iglob(str(source), recursive=True)  # noqa: PTH207
    paths = sorted(
        (p for p in map(Path, matches) if not p.name.startswith(".") and not _is_our_output(p)),
        key=natural,
    )
    if len(paths) > MAX_ROWS:
        raise InputError(f"{source} is past the limit of {MAX_ROWS:,} files. Split it.")
    names = {path.name for path in paths}
    is_recording = {path: _is_recording(path, names) for path in paths}
    if not any(is_recording.values()):
        raise InputError(
            f"{source} has no recordings. For those in subfolders, give a pattern in quotes, such "
            'as "folder/**/*.wav".'
        )
    if others := [
        shown(p.name) for p in paths if not is_recording[p] and (source.is_dir() or not p.is_dir())
    ]:
        more = f" and {len(others) - 5} more" * (len(others) > 5)
        notices.append(
            f"Passed over in {shown(source)}, as no recording: {', '.join(others[:5])}{more}."
        )
    return [path for path in paths if is_recording[path]]


def expand(sources: Sequence[PathLike], notices: list[str]) -> dict[Path, bool]:
    """Each file once, and whether it was named itself. What is passed over joins `notices`."""
    files: dict[Path, bool] = {}
    for source in map(Path, sources):
        files |= (
            dict.fromkeys(_found(source, notices), False) if is_many(source) else {source: True}
        )
    return files
