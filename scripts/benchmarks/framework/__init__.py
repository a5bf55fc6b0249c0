"""What the benchmark topics share. A topic looks like this:

def run(bench: Bench) -> None:
    project = bench.project(500)
    times = bench.measure("A read-only command", {
        "ours": project.hook("PreToolUse", **bash("ls")),
        "empty Rust program": bench.empty_program(),
    })
    bench.targets.within("a read-only command", times["ours"], times["empty Rust program"], 1.5)
"""

from . import report
from .bench import Bench
from .project import Project, bash, tool
from .repositories import SIZES
from .timing import Case, Run, Timing

__all__ = ["SIZES", "Bench", "Case", "Project", "Run", "Timing", "bash", "report", "tool"]
