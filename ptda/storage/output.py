"""A folder that ptda shares with its user. It replaces only the files that it wrote itself."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from ptda.errors import InputError
from ptda.storage.files import lock, read_json, remove_stale, sha256, staged, write_json

RECORD = ".ptda-files.json"
FORMAT = 1

Files = Mapping[str, bytes]
"""Contents by name. A name is a path within a folder, with forward slashes."""


@dataclass(frozen=True)
class Output:
    """A file here is ptda's own only while it matches a checksum in the folder's record.

    Attributes:
        folder: where to write.
        vouched: names the files that other files of ptda's identify, as a model's description
            does its weights. That covers folders stored without a record.
        inputs: what the command reads. None of it is replaced, even if ptda wrote it.
    """

    folder: Path
    vouched: Callable[[Path], Iterable[str]] = lambda folder: ()
    inputs: Collection[Path] = ()

    def own(self) -> dict[str, str]:
        """The checksum of each file that is there just as ptda wrote it."""
        recorded = self._recorded()
        vouched = set(self.vouched(self.folder)) - set(recorded)
        present = filter(self._is_plain_file, [*recorded, *vouched])
        found = {name: sha256(self.folder / name) for name in present}
        return {
            name: found[name] for name in found if name in vouched or found[name] in recorded[name]
        }

    def check(self, names: Collection[str]) -> None:
        """Refuse, naming it, anything in the way of these files that ptda may not replace."""
        read = {os.path.realpath(path) for path in self.inputs}
        if inputs := [name for name in names if os.path.realpath(self.folder / name) in read]:
            raise InputError(
                f"{self.folder / inputs[0]} is an input, and a result would replace it. "
                "Rename it, or choose another folder."
            )
        own = self.own()
        in_the_way = [name for name in names if name not in own and self._exists(name)]
        parents = {parent for name in names for parent in Path(name).parents[:-1]}
        in_the_way += [
            str(p) for p in parents if self._exists(p) and not (self.folder / p).is_dir()
        ]
        if in_the_way:
            raise InputError(
                f"{self.folder} holds {', '.join(in_the_way)}, which ptda did not write, or which "
                "changed since. Move that away, or choose another folder."
            )

    def write(
        self, files: Files, outdated: Iterable[str] = (), withdrawn: Iterable[str] = ()
    ) -> None:
        """Put `files` in place, in their order, once all of them are on the disk.

        Args:
            files: what to write.
            outdated: names to remove afterwards, if they are ptda's own.
            withdrawn: names to remove beforehand, if they are ptda's own. A kill part of the way
                through then cannot leave them beside newer files that contradict them.
        """
        new = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
        self.folder.mkdir(parents=True, exist_ok=True)
        with lock(self.folder, "record"), ExitStack() as stack:
            self.check([name for name in files if not self._holds(name, new[name])])
            patterns = {"", *(f"{name.split('/')[0]}/**/" for name in files if "/" in name)}
            stale = [path for pattern in patterns for path in remove_stale(self.folder, pattern)]
            ready = {n: stack.enter_context(staged(self.folder / n, files[n])) for n in files}
            own = self.own()
            # Files that have changed stay on the record, so that nothing vouches for them again.
            record = self._recorded() | {name: [checksum] for name, checksum in own.items()}
            self._record(record | {name: [*record.get(name, ()), new[name]] for name in new})

            self._remove(name for name in withdrawn if name in own)
            for name, partial in ready.items():
                partial.replace(self.folder / name)
            self._remove(name for name in outdated if name in own and name not in files)
            record |= {name: [checksum] for name, checksum in new.items()}
            self._record({name: record[name] for name in record if self._exists(name)})
        emptied = {Path(name).parent for name in record if self._is_inside(name)}
        for subfolder in (emptied | {path.parent.relative_to(self.folder) for path in stale}) - {
            Path()
        }:
            with suppress(OSError):  # It stays if anything is in it.
                (self.folder / subfolder).rmdir()

    def _recorded(self) -> dict[str, list[str]]:
        if not self._exists(RECORD):
            return {}
        remedy = "Move it away, or choose another folder."
        return dict(read_json(self.folder / RECORD, FORMAT, remedy, needs=("files",))["files"])

    def _record(self, files: Mapping[str, list[str]]) -> None:
        write_json(self.folder / RECORD, FORMAT, {"files": files})

    def _exists(self, name: str | Path) -> bool:
        return os.path.lexists(self.folder / name)

    def _is_inside(self, name: str) -> bool:
        return not Path(name).is_absolute() and ".." not in Path(name).parts

    def _is_plain_file(self, name: str) -> bool:
        path = self.folder / name
        return self._is_inside(name) and path.is_file() and not path.is_symlink()

    def _holds(self, name: str, checksum: str) -> bool:
        return self._is_plain_file(name) and sha256(self.folder / name) == checksum

    def _remove(self, names: Iterable[str]) -> None:
        read = {os.path.realpath(path) for path in self.inputs}
        for name in names:
            if os.path.realpath(self.folder / name) not in read:
                (self.folder / name).unlink(missing_ok=True)


def within(folder: str, files: Files) -> dict[str, bytes]:
    """The same files, named from one level up."""
    return {f"{folder}/{name}": content for name, content in files.items()}
