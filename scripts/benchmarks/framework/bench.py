"""What a topic is handed."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

from . import report, repositories
from .cache import cached, install
from .peers import Peers
from .project import Project
from .timing import Case, Run, Stopwatch, Timing


class Bench:
    def __init__(self, bin_dir: Path, cache: Path, sizes: Sequence[int], scale: float) -> None:
        self.bin_dir = bin_dir
        self.cache = cache
        # The sizes of repository that were asked for.
        self.sizes = sizes
        # The share of their full size that large folders and files have.
        self.scale = scale
        self.peers = Peers(cache / "peers")
        self.targets = report.Targets()
        self.stopwatch = Stopwatch(self.rust_program("stopwatch"), self.scratch())

    @classmethod
    @contextlib.contextmanager
    def open(cls, bin_dir: Path, cache: Path, sizes: Sequence[int], scale: float) -> Iterator[Self]:
        # Scratch folders sit beside the repositories, as a user's state does: hard links need one file system.
        scratch = cache / "scratch"
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # Topics change the cached repositories.
            scratch.mkdir(exist_ok=True)
            try:
                bench = cls(bin_dir, cache, sizes, scale)
                with contextlib.closing(bench.stopwatch):
                    yield bench
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def scratch(self) -> Path:
        """A new empty folder, which lasts until the run ends."""
        return Path(tempfile.mkdtemp(dir=self.cache / "scratch"))

    def project(self, size: int) -> Project:
        """The generated repository of `size` files, as new, with empty private state."""
        return self.project_at(repositories.prepare(self.cache, size), size)

    def empty_project(self) -> Project:
        """A new git repository with nothing in it."""
        project = self.project_at(self.scratch())
        project.git("init", "--quiet", "--initial-branch", "main")
        return project

    def project_at(self, root: Path, size: int = 0) -> Project:
        """The folder `root` as a project, with empty private state."""
        home = self.scratch()
        environment = {
            "HOME": str(home),
            "ALFRED_HOME": str(home / "state"),
            "CLAUDE_PROJECT_DIR": str(root),
            "PATH": f"{self.bin_dir}{os.pathsep}{os.environ['PATH']}",
            "LANG": "C.UTF-8",
        }
        return Project(root, size, environment | repositories.GIT_ENVIRONMENT)

    def measure(
        self, title: str, cases: Mapping[str, Case], seconds: float = 2, least_runs: int = 5
    ) -> dict[str, Timing]:
        """Times the cases, interleaved, for about `seconds` in all, and prints their table."""
        timings = self.stopwatch.interleave(cases, seconds, least_runs)
        report.timings(title, timings.values())
        return timings

    def once(self, case: Case) -> Run:
        """Times one run, with no warm-up, and prints nothing."""
        return self.stopwatch.run(case)

    def rust_program(self, name: str) -> Path:
        """One of framework/programs, as `rustc -O` builds it with no other setting."""
        source = Path(__file__).parent / f"programs/{name}.rs"
        folder = self.cache / f"programs/{name}-{hashlib.sha256(source.read_bytes()).hexdigest()[:12]}"
        return cached(folder, lambda to: install("rustc", "-O", "--edition", "2024", "--out-dir", to, source)) / name

    def empty_program(self) -> Case:
        """The floor of every hook."""
        return Case([self.rust_program("empty")], self.cache, {})

    def lstat_floor(self, project: Project) -> Case:
        """The floor of a snapshot: a two-thread `lstat` of each file and folder that it holds, ignored or not."""
        files = project.git("ls-files", "-z", "--cached", "--others", "--exclude", "/.jj").split("\0")[:-1]
        folders = {
            str(folder) for parent in {Path(file).parent for file in files} for folder in (parent, *parent.parents)
        }
        paths = "".join(f"{path}\0" for path in sorted([*files, *folders]))
        return project.case(self.rust_program("lstat"), stdin=paths.encode())

    def python_alfred(self, project: Project, event: str, **fields: object) -> Case:
        """Python Alfred on `event`. It reads its own field names: `tool`, `arguments`, `userPrompt`, `phase`."""
        payload = json.dumps({"cwd": str(project.root), **fields}).encode()
        return project.case(*self.peers.python_alfred(), event, stdin=payload)
