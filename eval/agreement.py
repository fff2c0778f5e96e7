"""How far the graders and the rule labeller agree with public verdicts, labels and references.

    python eval/agreement.py DATA

DATA holds lic/ (the Lost in Conversation tasks), lic-logs/ (its authors' conversations) and e2e/devset.csv.
"""

import asyncio
import csv
import json
import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from fic.config.settings import Grading
from fic.core.records import Task
from fic.families import Families

FAMILIES = Families(Grading())
CORRECTIONS = json.loads(Path(__file__).with_name("agreement_corrections.json").read_text())


@dataclass
class Logged:
    """A reply from the logs, with the authors' label and verdict where they gave one."""

    conversation: str
    model: str
    view: str
    task: Task
    text: str
    label: str | None = None
    correct: bool | None = None


def logged(data: Path, family: str) -> Iterator[Logged]:
    records = json.loads((data / f"lic/lost_in_conversation_{family}.json").read_text())
    tasks = {r["task_id"].replace("/", "-"): Task(r["task_id"], family, fields=r) for r in records}
    for log in map(json.loads, (data / f"lic-logs/{family}.jsonl").read_bytes().splitlines()):
        replies = []
        for entry in log["trace"]:
            content = entry["content"]
            if entry["role"] == "assistant":
                where = log["conv_id"], log["assistant_model"], log["conv_type"]
                replies.append(Logged(*where, tasks[log["task_id"]], content or ""))
            elif entry["role"] == "log" and content["type"] == "system-verification":
                replies[-1].label = content["response"]["response_type"]
            elif entry["role"] == "log" and content["type"] == "answer-evaluation":
                replies[-1].correct = bool(content["is_correct"]) or content["score"] == 1
        yield from replies


async def agreement(data: Path, family: str) -> dict[str, list[bool]]:
    """For each comparison, whether we agree on each of its replies."""
    grader, corrected = FAMILIES[family], {c for ids in CORRECTIONS[family].values() for c in ids}
    agrees = defaultdict(list)
    for reply in logged(data, family):
        if reply.correct is not None:
            same = (await grader.grade(reply.task, reply.text) == 1) == reply.correct
            agrees[f"{reply.view} verdicts, raw"].append(same)
            if reply.view == "full":
                agrees["full verdicts, corrected"].append(same != (reply.conversation in corrected))
        if reply.label:
            label = grader.label(reply.task, reply.text)
            agrees["attempt or not"].append((label == "answer_attempt") == (reply.label == "answer_attempt"))
            if reply.label == "answer_attempt":
                agrees["their attempts, also ours"].append(label == reply.label)
            agrees["all seven labels"].append(label == reply.label)
    return agrees


async def e2e(data: Path, every: int = 1) -> dict[str, float]:
    """The mean `facts` score of people's descriptions, against their own record and a random other one."""
    with (data / "e2e/devset.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    records = {row["mr"]: dict(re.findall(r"(\w[\w ]*)\[(.*?)\]", row["mr"])) for row in rows}
    values = defaultdict(set)
    for record in records.values():
        for field, value in record.items():
            values[field].add(value)
    tasks = {}
    for mr, facts in records.items():
        alternatives = {field: sorted(values[field] - {value}) for field, value in facts.items()}
        tasks[mr] = Task(mr, "facts", fields={"facts": facts, "alternatives": alternatives})
    grader, draw, rows = FAMILIES["facts"], random.Random(0), rows[::every]
    others = [draw.choice([mr for mr in tasks if mr != row["mr"]]) for row in rows]
    return {
        "own record": mean([await grader.grade(tasks[row["mr"]], row["ref"]) for row in rows]),
        "another record": mean(
            [await grader.grade(tasks[mr], row["ref"]) for mr, row in zip(others, rows, strict=True)]
        ),
        "labelled an attempt": mean(grader.label(tasks[r["mr"]], r["ref"]) == "answer_attempt" for r in rows),
    }


async def main(data: Path) -> None:
    for family in ("math", "actions"):
        for name, agrees in sorted((await agreement(data, family)).items()):
            print(f"{family:8} {name:26} {mean(agrees):6.1%}  {sum(agrees)}/{len(agrees)}")
    for name, value in (await e2e(data)).items():
        print(f"facts    {name:26} {value:6.3f}")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
