"""Things that are built once and kept between runs."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from . import report


def cached(folder: Path, build: Callable[[Path], object]) -> Path:
    """`folder`, filled by `build` unless an earlier run finished doing so."""
    finished = folder.with_name(f"{folder.name}.finished")
    if not (finished.exists() and folder.exists()):
        report.progress(f"preparing {folder}")
        finished.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder)
        finished.touch()
    return folder


def install(*argv: str | Path) -> None:
    """Runs an installer or a compiler in the user's own environment, keeping its output out of the report."""
    subprocess.run(argv, check=True, stdout=sys.stderr)
