"""Gathers the libraries that a compiled program needs, and links it with the system's compiler."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from pronghorn import library_path
from pronghorn.errors import Error

# What every Linux system has, and a wheel too counts on.
_SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")
# Code for a target without FMA calls `fma`.
_MATHS_LIBRARY = "-lm"


def copy_runtime(folder: Path) -> list[str]:
    """Copies the runtime and then its own libraries, and returns their names."""
    runtime = library_path().with_name("libpronghorn_standalone.so")
    code = runtime.read_bytes()
    # A program finds only the build that it was compiled for, and several can share a folder.
    name = f"{runtime.stem}-{hashlib.sha256(code).hexdigest()[:8]}.so"
    (folder / name).write_bytes(code)
    listing = _run(["ldd", str(runtime)], "ldd is needed to find the runtime's libraries")
    names = [name]
    for library, path in re.findall(r"^\s*(\S+) => (.+) \(0x", listing, re.MULTILINE):
        if not _SYSTEM_LIBRARY.match(library):
            shutil.copyfile(path, folder / library)
            names.append(library)
    return names


def link_shared(object_file: bytes, libraries: list[str], output: Path) -> None:
    """The result looks for `libraries` in its own folder, which is where they are now."""
    folder = output.parent
    (folder / "program.o").write_bytes(object_file)
    command = [
        *shlex.split(os.environ.get("CC") or "cc"),
        *("-shared", "program.o", "-o", str(output), "-L."),
        "-Wl,--no-undefined,--no-as-needed,-rpath,$ORIGIN",
        *(f"-l:{library}" for library in libraries),
        _MATHS_LIBRARY,
    ]
    advice = "a .so needs a C compiler to link it: install one, set CC, or ask for a .o"
    _run(command, advice, folder)


def link_flags(output: Path, runtime: str) -> list[str]:
    folder = str(output.parent.resolve())
    # -Wl would split the folder's name at a comma.
    rpath = ["-Xlinker", f"-rpath={folder}"] if "," in folder else [f"-Wl,-rpath,{folder}"]
    if output.suffix == ".so":
        return [f"-I{folder}", f"-L{folder}", f"-l:{output.name}", *rpath]
    libraries = [f"-L{folder}", f"-l:{runtime}", _MATHS_LIBRARY]
    return [f"-I{folder}", f"{folder}/{output.name}", *libraries, *rpath]


def _run(command: list[str], advice: str, folder: Path | None = None) -> str:
    program = shutil.which(command[0])
    if program is None:
        raise Error(f"{command[0]} was not found; {advice}")
    done = subprocess.run(
        [Path(program).absolute(), *command[1:]],
        cwd=folder,
        capture_output=True,
        text=True,
        errors="surrogateescape",
    )
    if done.returncode != 0:
        raise Error(f"{command[0]} failed:\n{done.stderr.strip()}")
    return done.stdout
