"""Runs a script as on a processor with nothing newer than AVX2: avx2_only.py SCRIPT [ARGUMENTS].

It needs a C compiler, and x86-64 Linux with `cpuid_fault` among the flags in /proc/cpuinfo.
"""

import ctypes
import os
import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


def main() -> None:
    with TemporaryDirectory() as scratch:
        source, library = Path(__file__).with_suffix(".c"), Path(scratch, "avx2_only.so")
        subprocess.check_call(["cc", "-O", "-shared", "-fPIC", source, "-o", library])
        if ctypes.CDLL(library).hide():
            sys.exit("This machine cannot trap the CPUID instruction.")
        os.environ |= {
            # PyTorch's C++ compiler is another program, which sees the true processor.
            "TORCHINDUCTOR_CPP_MARCH": "x86-64-v3",
            # Nothing that was compiled for other instructions may be reused.
            "TORCHINDUCTOR_CACHE_DIR": scratch,
            "JAX_ENABLE_COMPILATION_CACHE": "false",
        }
        del sys.argv[0]
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
