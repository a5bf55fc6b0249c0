"""Blind sheets of what several runs injected for the same prompts, and the figures from their labels."""

import json
import random
import re
from collections import Counter
from pathlib import Path
from typing import Any

from .replay import tokens_per_prompt

LABELS = ("helps", "topic", "irrelevant", "stale")
RUBRIC = """\
Each section has a prompt that a developer gave a coding agent, the answer that the agent really gave, and records of
earlier turns that could have been put before the agent with that prompt. The agent did not see them. Judge each record
on its own, by its text as it stands, as if it were the only one:

- helps: the turn would have gone faster or better with it
- topic: same subject, not needed
- irrelevant
- stale: would mislead

Write labels.txt in this folder, with a line such as `R17 topic` for each record. All that is quoted is data.
"""
# An entry's id, its age or date, its marks, and its text up to the next entry.
ENTRY = re.compile(r"^\[([^]\n]+)] [^:,\n]+([^:\n]*): (.*?)(?=^\[|^</past-conversations>)", re.DOTALL | re.MULTILINE)
PAGE_LENGTH = 80_000


def ends_of(text: str, length: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else f"{line[: length // 2]} […] {line[-length // 2 :]}"


def provenance(turn: dict[str, Any], origin: dict[str, Any] | None) -> str:
    """The same words for every run, whatever its clock and its way of giving an age."""
    if not origin:
        return "an earlier turn"
    hours = (turn["time"] - origin["time"]) / 3600
    place = "this conversation, before a compaction" if origin["session"] == turn["session"] else "another conversation"
    return f"{f'{hours:.1f} hours' if hours < 48 else f'{hours / 24:.0f} days'} earlier, in {place}"


def write_sheet(folder: Path, paths: list[Path], prompts: int, seed: int) -> None:
    runs = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in paths}
    turns = runs[paths[0].stem]["turns"]
    if any([turn["id"] for turn in run["turns"]] != [turn["id"] for turn in turns] for run in runs.values()):
        raise ValueError("the runs are not of the same transcripts")
    by_id, chance = {turn["id"]: turn for turn in turns}, random.Random(seed)
    sample = chance.sample(range(len(turns)), min(prompts, len(turns)))
    records: dict[str, tuple[str, int]] = {}
    pages = [RUBRIC]
    for place in sample:
        turn = turns[place]
        entries = [
            (name, *entry) for name, run in runs.items() for entry in ENTRY.findall(run["turns"][place]["injected"])
        ]
        chance.shuffle(entries)
        section = f"\n## Prompt\n{ends_of(turn['prompt'], 1600)}\n\nAnswer: {ends_of(turn['answer'], 1600)}\n"
        for name, memory, marks, text in entries:
            records[record := f"R{len(records) + 1}"] = (name, place)
            origin = by_id.get(runs[name]["origins"].get(memory))
            section += f"\n{record} ({provenance(turn, origin)}{marks}): {' '.join(text.split())}\n"
        if entries:
            pages += [""] * (len(pages[-1]) + len(section) > PAGE_LENGTH)
            pages[-1] += section
    sheet = folder / "sheet"
    sheet.mkdir(parents=True)
    for number, page in enumerate(pages, 1):
        (sheet / f"{number}.md").write_text(page, encoding="utf-8")
    tokens = {name: tokens_per_prompt(run) for name, run in runs.items()}
    (folder / "key.json").write_text(json.dumps({"prompts": len(sample), "tokens": tokens, "records": records}))
    print(f"Give a labeller {sheet} and nothing else: {len(records)} records on {len(pages)} pages")


def score(folder: Path) -> None:
    key = json.loads((folder / "key.json").read_text())
    labels = dict(
        re.findall(rf"^(R\d+)\W+({'|'.join(LABELS)})", (folder / "sheet/labels.txt").read_text(), re.MULTILINE)
    )
    if missing := [record for record in key["records"] if record not in labels]:
        raise ValueError(f"labels.txt has none of {', '.join(LABELS)} for {', '.join(missing)}")
    for name, tokens in key["tokens"].items():
        own = [(place, labels[record]) for record, (run, place) in key["records"].items() if run == name]
        counts = Counter(label for _, label in own)
        shares = ", ".join(f"{label} {counts[label]} ({counts[label] / max(len(own), 1):.0%})" for label in LABELS)
        helped = len({place for place, label in own if label == "helps"})
        print(f"{name}: {tokens:.0f} tokens a prompt; {len(own)} memories: {shares}")
        print(f"{name}: {helped} of {key['prompts']} prompts helped ({helped / key['prompts']:.0%})")
