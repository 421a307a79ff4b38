"""Sets up `.venv` beside this file with nothing but Python, then runs ptda or its tests in it.

python bootstrap.py demo    # or any other ptda command
python bootstrap.py test    # further arguments go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).absolute().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Install the project, unless it is already there as `pyproject.toml` now describes it."""
    stamp = ENVIRONMENT / f"installed{extras}"
    project = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print(f"Installing into {ENVIRONMENT} ...", flush=True)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
    if subprocess.call([*pip, "--editable", f".{extras}"], cwd=ROOT):
        sys.exit("The installation failed. It needs Python 3.11 or later, and a package index.")
    stamp.write_bytes(project)


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install("[test]")
        pytest = [PYTHON, "-m", "pytest", "-n", "2", "--dist", "loadfile", *arguments[1:]]
        return subprocess.call(pytest, cwd=ROOT)
    install("")
    return subprocess.call([PYTHON, "-m", "ptda", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
