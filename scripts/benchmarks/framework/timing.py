"""Times whole processes."""

import math
import random
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Case:
    """A process to time. `dataclasses.replace` makes a variant of one."""

    argv: Sequence[str | Path]
    cwd: Path
    env: Mapping[str, str]
    stdin: bytes | Callable[[], bytes] = b""
    # Called around each run, off the clock.
    before: Callable[[], object] | None = None
    after: Callable[[], object] | None = None
    # A run that ends otherwise, or lacks this on stdout, stops the topic: a fast failure is no result.
    exit_codes: Sequence[int] = (0,)
    expect: str = ""


@dataclass(frozen=True)
class Run:
    ms: float
    cpu_ms: float
    peak_mb: float
    stdout: str


@dataclass
class Timing:
    """The runs of one case."""

    name: str
    runs: list[Run] = field(default_factory=list)

    @property
    def ms(self) -> float:
        """The median wall time."""
        return statistics.median(run.ms for run in self.runs)

    @property
    def cpu_ms(self) -> float:
        return statistics.median(run.cpu_ms for run in self.runs)

    @property
    def total_ms(self) -> float:
        return sum(run.ms for run in self.runs)

    @property
    def peak_mb(self) -> float:
        return max(run.peak_mb for run in self.runs)

    def percentile(self, percent: int) -> float:
        return sorted(run.ms for run in self.runs)[math.ceil(len(self.runs) * percent / 100) - 1]


class Stopwatch:
    """The Python side of programs/stopwatch.rs."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.folder = folder
        self.process = subprocess.Popen([program], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def close(self) -> None:
        self.process.communicate()

    def run(self, case: Case) -> Run:
        requests, answers = self.process.stdin, self.process.stdout
        assert requests and answers
        if case.before:
            case.before()
        # With a full path Rust can use posix_spawn, and no search of PATH is on the clock.
        program = shutil.which(case.argv[0], path=case.env.get("PATH"))
        if not program:
            raise FileNotFoundError(f"no program {case.argv[0]}")
        stdin = self.folder / "stdin"
        stdin.unlink(missing_ok=True)  # ext4 flushes a file that is truncated and rewritten.
        stdin.write_bytes(case.stdin() if callable(case.stdin) else case.stdin)
        variables = [f"{name}={value}" for name, value in case.env.items()]
        fields = [case.cwd, len(variables), *variables, program, *case.argv[1:]]
        requests.write("\0".join(map(str, fields)).replace("\n", "\x01").encode() + b"\n")
        requests.flush()
        code, wall, cpu, peak, length = map(int, answers.readline().split())
        stdout = answers.read(length).decode(errors="replace")
        if code not in case.exit_codes or case.expect not in stdout:
            stderr = (self.folder / "stderr").read_text(errors="replace")
            raise RuntimeError(f"{case.argv} exited {code}; expected {case.expect!r} in:\n{stdout[:2000]}\n{stderr}")
        if case.after:
            case.after()
        return Run(wall / 1e6, cpu / 1e6, peak / 1e6, stdout)

    def interleave(self, cases: Mapping[str, Case], seconds: float, least_runs: int) -> dict[str, Timing]:
        """Runs the cases in shuffled rounds, after one to warm up, so that drift and order favour none."""
        for case in cases.values():
            self.run(case)
        timings = {name: Timing(name) for name in cases}
        order, shuffler = list(cases), random.Random(0)
        deadline, rounds = time.monotonic() + seconds, 0
        while rounds < least_runs or (time.monotonic() < deadline and rounds < 500):
            shuffler.shuffle(order)
            for name in order:
                timings[name].runs.append(self.run(cases[name]))
            rounds += 1
        return timings
