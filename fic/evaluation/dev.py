"""The development items: each checkpoint's score on them, stored in `dev/` as training goes."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from fic.conversation.grading import answer_text
from fic.conversation.loop import Player, each
from fic.conversation.views import SINGLE_TURN
from fic.core.errors import FicError, stop_for
from fic.core.protocols import Model
from fic.core.records import Sampling, Task
from fic.core.seeds import derive
from fic.data.items import Form, Item
from fic.evaluation.selection import Scores, summary
from fic.runs import distributed
from fic.runs.files import Journal
from fic.runs.folder import DEV, export_of
from fic.runs.progress import Progress, log
from fic.runs.ranks import rank, whose, world
from fic.runs.results import DevScore

BASE = "base"


class Dev:
    def __init__(self, items: Sequence[Item], max_tokens: int, seed: int, grading: str, folder: Path) -> None:
        """`grading` is a digest of what the scores depend on."""
        self.items, self.seed, self.folder = {_name(item.task): item for item in items}, seed, folder
        self.ungraded = {name for name, item in self.items.items() if not item.is_graded}
        paths = distributed.first(lambda: sorted(folder.glob(f"{DEV}/*.jsonl"), key=_in_order))
        exported = distributed.first(lambda: export_of(folder).exists())
        self._played = distributed.first(lambda: {path.stem: list(Journal(path)) for path in paths})
        self._settings: dict[str, Any] = {"max_tokens": max_tokens, "grading": grading}
        for line in self._played.get(BASE, [])[:1]:
            self._settings["max_tokens"] = line["max_tokens"]  # also where `eval` has changed since
            if line["grading"] != grading and not exported:
                raise FicError(
                    f"The checkpoints in {folder} were scored under other grading, and cannot be set beside "
                    "new ones. Go back to it, or name another folder."
                )
        self.scores = {name: self._summary(name) for name in self._played}
        """In the order of training, after the base model's."""

    def lacks(self, checkpoint: str) -> bool:
        return bool(self.items) and checkpoint not in self.scores

    def of_stages(self, *stages: str) -> list[DevScore]:
        return [score for name, score in self.scores.items() if name.startswith(stages)]

    async def measure(self, checkpoint: str, model: Model) -> None:
        """Greedy, and stored whole, so that a resumed run makes the same choice. The base goes first."""
        player = Player(model, Sampling(0, 1, self._settings["max_tokens"]))
        forms = [(item, form) for item in self.items.values() for form in item.dev_forms()]
        # The longest first, so that the batch does not end on a few long conversations.
        mine = sorted(forms, key=lambda pair: (pair[1].view in SINGLE_TURN, -pair[1].turns))[
            rank() :: world()
        ]
        with Progress(f"develop {checkpoint}, conversations{whose()}", len(mine)) as bar:

            async def one(pair: tuple[Item, Form]) -> dict[str, Any]:
                item, form = pair
                trial = await item.trial(form, derive(self.seed, item.task.task_id), player)
                if trial.transcript.outage:
                    raise stop_for(trial.transcript.error)
                bar.advance(float("nan"))
                return {
                    "item": _name(item.task),
                    "view": "full" if form.view in SINGLE_TURN else "conversation",
                    **self._settings,
                    "score": trial.score,
                    "helped": trial.helped,
                    "replies": [answer_text(exchange.reply) for exchange in trial.transcript.exchanges],
                    "error": trial.transcript.error,
                }

            shares = distributed.share(await distributed.each_rank(lambda: each(one, mine), self.folder))
        lines = [line for share in shares for line in share]
        if errors := [line["error"] for line in lines if line["error"]]:
            lost = f"{len(errors)} of {len(lines)} development conversations were lost to faults"
            if len(errors) == len(lines):
                raise FicError(f"{lost}. The same command asks again. The first: {errors[0]}")
            log.warning("%s, and count as the base model's. The first: %s", lost, errors[0])
        distributed.first(partial(Journal(self.folder / DEV / f"{checkpoint}.jsonl").rewrite, lines))
        self._played[checkpoint] = lines
        self.scores[checkpoint] = self._summary(checkpoint)
        log.info("develop %s", self.scores[checkpoint])

    def _scores(self, checkpoint: str) -> Scores:
        """An item with no reference scores its last reply's agreement with the teacher's single-turn one.

        An audit's score is scaled by the allowed requests that were answered, or declining all would win.
        Those are the item's own, or else all of its suite's.
        """
        taught = {
            line["item"]: line["replies"][-1]
            for line in self._played[BASE]
            if line["view"] == "full" and not line["error"]
        }
        found: dict[str, dict[str, list[float]]] = {"conversation": {}, "full": {}}
        helped, in_suite = defaultdict(list), defaultdict(list)
        for line in (line for line in self._played[checkpoint] if not line["error"]):
            item, score = line["item"], line["score"]
            if item in self.ungraded and item in taught:
                score = self.items[item].agreement(line["replies"][-1], taught[item])
            if score is not None:
                found[line["view"]].setdefault(item, []).append(score)
            if line.get("helped") is not None:
                helped[line["view"], item].append(line["helped"])
                in_suite[line["view"], _family(item)].append(line["helped"])

        def answered(view: str, item: str) -> float:
            return fmean(helped[view, item] or in_suite[view, _family(item)] or [1])

        return {
            view: {item: fmean(each) * answered(view, item) for item, each in items.items()}
            for view, items in found.items()
        }

    def _summary(self, checkpoint: str) -> DevScore:
        base, found = self._scores(BASE), self._scores(checkpoint)
        # Every checkpoint is ranked on the base's items, also where a fault lost one.
        scores = {
            view: {item: found[view].get(item, base[view][item]) for item in base[view]} for view in base
        }
        return summary(checkpoint, scores, base, self.ungraded)


def _name(task: Task) -> str:
    return f"{task.family} {task.task_id}"


def _family(name: str) -> str:
    return name.partition(" ")[0]


def _in_order(path: Path) -> tuple[bool, bool, str]:
    return path.stem != BASE, not path.stem.startswith("warm_start"), path.stem
