"""The costly check that shards lose nothing: a model does as well on `concat` as on `full`."""

from pathlib import Path

from fic.config.settings import View
from fic.conversation.grading import task_grader
from fic.conversation.loop import each, play
from fic.conversation.users import Brief
from fic.conversation.views import episode, has_view
from fic.core.errors import stop_for
from fic.core.records import LOGS, Sampling, Task
from fic.core.seeds import derive
from fic.data.parts import Part, fingerprint, rounds
from fic.families import Families
from fic.models.named import NamedModel
from fic.runs.files import read_json, write_json
from fic.runs.progress import Progress

LEAST_RATIO = 0.8


async def check_shards(
    part: Part,
    model: NamedModel,
    families: Families,
    sampling: Sampling,
    samples: int,
    store: Path | None = None,
) -> None:
    """Drop the items that fail. The outcome is stored, so that a resumed run has the same tasks."""

    async def total(brief: Brief, view: View) -> float | None:
        played = episode(brief, view, task_grader(brief))
        seeds = [derive(brief.task.task_id, sample) for sample in range(samples)]
        transcripts = [await play(played, model, sampling, seed) for seed in seeds]
        for lost in (transcript for transcript in transcripts if transcript.outage and store):
            raise stop_for(lost.error)
        if any(transcript.error for transcript in transcripts):
            return None
        return sum(e.verdict.score or 0 for t in transcripts for e in t.exchanges if e.verdict)

    async def fault(task: Task) -> str | None:
        brief = Brief(task, families[task.family])
        full, concat = (
            [await total(brief, view) for view in ("full", "concat")] if has_view(brief, "full") else (0, 0)
        )
        bar.advance()
        if full is None or concat is None:
            return "the check of its shards met a fault"
        return "worse as concat than as full" if concat < LEAST_RATIO * full else None

    tasks = [task for task in part.tasks if task.family != LOGS]
    reasons: list[str | None] = []
    for group in rounds(tasks, model):
        path = store and store / f"checked-{fingerprint(group)}.json"
        if path and path.exists():
            reasons += read_json(path)["reasons"]
            continue
        with Progress("check shards", len(tasks), len(reasons)) as bar:
            reasons += await each(fault, group)
        if path:
            write_json(path, {"reasons": reasons[-len(group) :]})
    for reason in sorted(set(filter(None, reasons))):
        part.drop([task for task, its in zip(tasks, reasons, strict=True) if its == reason], reason)
