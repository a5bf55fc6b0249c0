"""The detached jobs that a project's hooks have started."""

import contextlib
import os
import signal
import subprocess
import time

from .project import Project


def background_jobs(project: Project) -> list[int]:
    """Their process ids. Each names the project's root, which no other run of the benchmarks can be using."""
    table = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=", "-o", "args="], text=True).splitlines()
    return [int(row.split()[0]) for row in table if " --background " in row and f" {project.root} " in f"{row} "]


def wait_for_background_jobs(project: Project, seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while background_jobs(project):
        if time.monotonic() > deadline:
            stop_background_jobs(project)
            raise TimeoutError(f"a background job in {project.root} took over {seconds:g} s")
        time.sleep(0.05)


def stop_background_jobs(project: Project) -> None:
    """So that they neither slow the next case nor write to a scratch folder that is being removed."""
    for job in background_jobs(project):
        with contextlib.suppress(ProcessLookupError):
            os.kill(job, signal.SIGKILL)
