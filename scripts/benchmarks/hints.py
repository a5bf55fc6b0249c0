"""What hints add to a tool event, with 100,000 memories."""

import json
from dataclasses import replace

from .framework import Bench
from .framework.project import Project, bash, new_id, tool
from .framework.timing import Case
from .memory import corpus

SIZE = 100_000
ERROR = "Error: connect ECONNREFUSED 127.0.0.1:5432"
OUTPUT = "ok: the cart adds up its items and rounds the total\n" * 190


def prepared(bench: Bench, *, has_hints: bool) -> Project:
    """A store that also has one fix and one warning."""
    project = bench.empty_project()
    project.run("memory", "import", corpus(bench, SIZE) / "memories.jsonl")
    project.run("memory", "add", "Never edit src/api.ts by hand")
    (project.state / "config.json").write_text(json.dumps({"chains": {"memory_hints": {"enabled": has_hints}}}))
    project.send("UserPromptSubmit", prompt="Run the tests")
    project.send("PostToolUseFailure", error=f"Exit code 1\n{ERROR}", **bash("npm test"))
    for command in ("docker compose up -d db", "npm test"):
        project.send("PostToolUse", tool_response={"stdout": ""}, **bash(command))
    project.send("Stop", last_assistant_message="The database was down.")
    project.run("memory", "list")
    return project


def cases(project: Project, hint: str) -> dict[str, Case]:
    def case(event: str, expect: str = "continue", **fields: object) -> Case:
        """Each run is a new conversation, since none gets a hint twice."""
        return replace(
            project.hook(event), stdin=lambda: project.payload(event, session_id=new_id(), **fields), expect=expect
        )

    def edit(path: str, expect: str = "continue") -> Case:
        return case("PreToolUse", expect, **tool("Write", file_path=str(project.write(path, "")), content=""))

    test = bash("npm test | tail -200")
    return {
        "a command that worked": case("PostToolUse", tool_response={"stdout": OUTPUT}, **test),
        "a new error": case("PostToolUseFailure", error=f"Exit code 1\n{OUTPUT}Error: the cart is empty", **test),
        "a known error": case("PostToolUseFailure", hint, error=f"Exit code 1\n{OUTPUT}{ERROR}", **test),
        "a known error in a pipe": case("PostToolUse", hint, tool_response={"stdout": OUTPUT + ERROR}, **test),
        "an edit": edit("src/cart.ts"),
        "an edit with a warning": edit("src/api.ts", hint),
    }


def run(bench: Bench) -> None:
    hinted = cases(prepared(bench, has_hints=True), "past-conversations")
    plain = cases(prepared(bench, has_hints=False), "continue")
    both = hinted | {f"{name}, without hints": case for name, case in plain.items()}
    times = bench.measure(f"Hints on tool events, {SIZE:,} memories", both, 5, 15)
    for name in hinted:
        added = times[name].ms - times[f"{name}, without hints"].ms
        bench.targets.at_most(f"{name}: what hints add", added, 1, " ms")
