"""Sends the events of transcripts to a binary, and notes what memory injects."""

import json
import re
import subprocess
import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .transcripts import Event, events_in

FRAMED = re.compile(r"<past-conversations>.*?</past-conversations>", re.DOTALL)
BYTES_PER_TOKEN = 4
# Often enough that no memory expires unseen.
SECONDS_BETWEEN_EXPORTS = 10 * 24 * 3600


def clock_library(binary: Path) -> str:
    library = next(Path("/usr/lib").glob("**/faketime/libfaketime.so.1"), None)
    if not library:
        raise ValueError("libfaketime is not installed; install it, or pass --real-clock")
    if subprocess.run(["ldd", binary], capture_output=True, check=False).returncode:
        raise ValueError(f"{binary} is static; build it with ALFRED_LINK_DYNAMIC=1, or pass --real-clock")
    return str(library)


class Stage:
    """An empty project and home, in which the binary runs."""

    def __init__(self, folder: Path, binary: Path, real_clock: bool) -> None:
        self.folder, self.project, self.binary = folder, folder / "project", binary
        self.project.mkdir()
        self.variables = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "ALFRED_HOME": str(folder / "state")}
        self.variables["CLAUDE_PROJECT_DIR"] = str(self.project)
        self.variables["FAKETIME"] = "+0"
        if not real_clock:
            self.variables |= {"LD_PRELOAD": clock_library(binary), "FAKETIME_DONT_FAKE_MONOTONIC": "1"}

    def run(self, *arguments: str, given: str = "") -> str:
        command = [str(self.binary), *arguments]
        done = subprocess.run(
            command, input=given, cwd=self.project, env=self.variables, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise ValueError(f"{' '.join(command)} failed: {done.stderr}")
        return done.stdout

    def send(self, event: Event) -> str:
        """What memory injects for `event`."""
        transcript = self.folder / f"{event.session}.jsonl"
        with transcript.open("a", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in event.lines)
        payload = {"hook_event_name": event.name, "session_id": event.session, "cwd": str(self.project)}
        payload["transcript_path"] = str(transcript)
        if event.source:
            payload["source"] = event.source
        elif event.turn:
            payload["prompt_id"] = event.turn.id
            is_stop = event.name == "Stop"
            payload |= {"last_assistant_message": event.turn.last_message} if is_stop else {"prompt": event.turn.prompt}
        self.variables["FAKETIME"] = f"{event.time - time.time():+.3f}"
        answer = json.loads(self.run(event.name, given=json.dumps(payload)) or "{}")
        # People pause for longer than the job that stores a turn takes.
        give_up = time.monotonic() + 10
        while any(self.folder.glob("state/*/*/memory/queue/*")) and time.monotonic() < give_up:
            time.sleep(0.01)
        return "\n".join(FRAMED.findall(answer.get("hookSpecificOutput", {}).get("additionalContext", "")))

    def origins(self) -> dict[str, str]:
        """The turn that each living memory was made of."""
        memories = map(json.loads, filter(None, self.run("memory", "export").split("\n")))
        return {memory["id"]: memory["turn"]["prompt_id"] for memory in memories if "turn" in memory}


def tokens_per_prompt(result: dict[str, Any]) -> float:
    """What follows a compaction counts too."""
    texts = [turn["injected"] for turn in result["turns"]] + result["after_compactions"]
    return sum(len(text.encode()) for text in texts) / BYTES_PER_TOKEN / len(result["turns"])


def run(transcripts: Path, output: Path, binary: Path, real_clock: bool) -> None:
    result: dict[str, Any] = {"turns": [], "after_compactions": [], "origins": {}}
    exported = 0.0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        stage = Stage(Path(folder).resolve(), binary, real_clock)
        for event in events_in(transcripts, stage.project):
            if event.time - exported > SECONDS_BETWEEN_EXPORTS:
                exported = event.time
                result["origins"] |= stage.origins()
            injected = stage.send(event)
            if event.name == "UserPromptSubmit" and event.turn:
                result["turns"].append({**asdict(event.turn), "injected": injected})
            elif injected:
                result["after_compactions"].append(injected)
        result["origins"] |= stage.origins()
    # Each run has a project of its own, whose path must not tell a labeller which run it was.
    result = json.loads(json.dumps(result).replace(str(stage.project), "/project"))
    output.write_text(json.dumps(result), encoding="utf-8")
    turns = result["turns"]
    share = sum(bool(turn["injected"]) for turn in turns) / len(turns)
    print(f"{len(turns)} prompts, memory on {share:.0%}, a mean of {tokens_per_prompt(result):.0f} tokens a prompt")
