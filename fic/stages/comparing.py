"""`fic compare`: paired differences between the last stages of two folders."""

from pathlib import Path

from fic.core.errors import FicError
from fic.core.records import JUDGE
from fic.evaluation.gap import change_rows, unpaired
from fic.evaluation.metrics import tally
from fic.runs.conversations import STAGES, read_conversations
from fic.runs.folder import earlier
from fic.runs.progress import log
from fic.runs.results import Results, results_so_far


def compare(old: Path, new: Path, out: Path | None) -> Results:
    if out and earlier(out):
        raise FicError(f"{out} holds a run, whose results would be overwritten. Name another folder.")
    sides = []
    for folder in (old, new):
        if not (stages := tally(c for c in read_conversations(folder) if c.view != JUDGE)):
            raise FicError(
                f"{folder} holds no conversations. Name a folder of `fic run`, `fic eval` or `fic audit`."
            )
        if not results_so_far(folder).finished:
            raise FicError(f"The run in {folder} is not finished. Give its command again, and then compare.")
        last = max(stages, key=STAGES.index)
        sides.append((last, stages[last], earlier(folder).get("protocol", {})))
    (_, before, old_protocol), (stage, after, new_protocol) = sides
    rows = change_rows(stage, before, after)
    if not any(row.n for row in rows):
        raise FicError(f"{old} and {new} hold no item in the same view. Measure both on the same data.")
    for side, cells, others in ((old, before, after), (new, after, before)):
        if alone := unpaired(cells, others):
            log.warning("Left out, as only %s holds them: %s.", side, alone)
    for protocol in (old_protocol, new_protocol):
        prompts = protocol.get("system_prompt", {})
        protocol["system_prompt"] = {row.task: prompts.get(row.task) for row in rows}
    if differing := [k for k in old_protocol | new_protocol if old_protocol.get(k) != new_protocol.get(k)]:
        log.warning("The two were measured under protocols that differ in: %s.", ", ".join(differing))
    results = Results(rows=rows)
    if out:
        results.write(out)
    return results
