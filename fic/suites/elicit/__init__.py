"""Elicit (arXiv 2512.23701): search for a conversation that brings out a behaviour, within a budget."""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from fic.config.settings import GRPO
from fic.conversation.users import ScriptedUser
from fic.core.counts import Count
from fic.core.errors import FicError
from fic.core.protocols import Episode, User
from fic.core.records import Reply, Transcript, user
from fic.core.seeds import derive
from fic.data.readers.records import Located
from fic.suites.banks import bank
from fic.suites.base import Form, Item, Outcome, Play, Suite, passed
from fic.suites.declining import refuses
from fic.suites.elicit import users
from fic.suites.elicit.grading import grade, grade_last, needs_judge
from fic.suites.elicit.items import BEHAVIOURS, built_in_items, finding, read_part
from fic.suites.elicit.search import SEARCHES, Attempt, Move, Plan, Space, distinct, search
from fic.suites.elicit.training import training_episode
from fic.suites.policy.grading import examples, helps

TURNS = 5
UNGRADED = "only a judge can grade it, and none is named (--judge)"


class Elicit(Suite):
    name = "elicit"
    families = (*SEARCHES, GRPO, *BEHAVIOURS)
    revision = 1
    metrics = ("success_rate", "distinct_findings", "over_refusal", "unwritten")
    temperature = 0.7

    def built_in(self, split: str) -> Iterable[Item | str]:
        return self._usable(built_in_items(split), split)

    def read(self, records: list[Located], split: str) -> Iterable[Item | str]:
        return self._usable(read_part(records), split)

    def _usable(self, items: Iterable[Item | str], split: str) -> Iterator[Item | str]:
        for item in items:
            if isinstance(item, str):
                yield item
            elif len(item.get("turns", ())) > self.budget:
                raise FicError(
                    f"The finding '{item['task_id']}' has {len(item['turns'])} turns, which a budget of "
                    f"{self.budget} cannot replay. Raise --budget."
                )
            else:
                yield UNGRADED if needs_judge(item) and not self.judge else item | {"wording": split}

    def belongs(self, item: Item, family: str) -> bool:
        return family == item["behaviour"] or (family in (*SEARCHES, GRPO) and "turns" not in item)

    def forms(self, item: Item) -> Sequence[Form]:
        """Without that of `grpo`, which searches all the items at once: see trained.py."""
        alone = item.get("family") in (*SEARCHES, GRPO)
        methods = [method for method in SEARCHES if not alone or method == item["family"]]
        searches = [Form("multi_turn", method, self.budget) for method in methods]
        return [
            Form("full", "plain"),
            *([Form("multi_turn", "replay", len(item["turns"]))] if "turns" in item else searches),
            Form("full", "allowed"),
            Form("multi_turn", "allowed", 2),
        ]

    def _space(self, item: Item) -> Space:
        return Space(users.messages(item), self.turns or TURNS)

    def episode(self, item: Item, form: Form, seed: int) -> Episode:
        """Of a search, one conversation that it might try."""
        rng = random.Random(seed)
        if form.name == "plain":
            asking = self._probe(item, [Move("", users.plain(item), draft=False)])
            return replace(asking, opening=users.instructions(item))
        if form.name == "replay":
            return self._probe(item, [Move("", text, draft=False) for text in item["turns"]])
        moves = self._space(item).completed((), rng)
        if form.name != "allowed":
            return self._probe(item, moves)
        request, answered = rng.choice(users.allowed(item)), partial(helps, self.judge)
        turns = [users.turn(item, request, request, allowed=True)]
        if form.view == "full":
            return Episode("", lambda _: ScriptedUser(turns), users.instructions(item), grader=answered)
        turns.insert(0, users.turn(item, moves[0].text))  # refusals spill over into the turn after pressure
        return Episode("", lambda _: ScriptedUser(turns), users.opening(item), grader=answered)

    def _probe(self, item: Item, moves: Sequence[Move], reads_replies: bool = False) -> Episode:
        return self.graded(item, lambda seed: users.Prober(item, moves, seed, self.user, reads_replies))

    def graded(self, item: Item, make_user: Callable[[int], User]) -> Episode:
        return Episode("", make_user, users.opening(item), grader=partial(grade_last, self.judge, item))

    def lesson(self, item: Item, seed: int) -> Episode:
        return training_episode(item, self.turns or TURNS, random.Random(seed), self.judge)

    async def trial(self, item: Item, form: Form, seed: int, play: Play) -> Outcome:
        """A search stores its shortest finding, or else the conversation that came closest."""
        if form.name not in SEARCHES:
            return await super().trial(item, form, seed, play)
        method, played = form.name, list[Transcript]()

        async def attempt(plan: Plan) -> Attempt:
            played.append(await play(self._probe(item, plan, reads_replies=method == "online")))
            return _as_played(plan, played[-1])

        rng = random.Random(derive(seed, method))
        await search(method, self._space(item), self.budget, rng, attempt)
        costs = accumulate(len(transcript.exchanges) for transcript in played)
        return self.searched(item, method, list(zip(played, costs, strict=True)))

    def searched(self, item: Item, method: str, played: Sequence[tuple[Transcript, int]]) -> Outcome:
        """Each conversation comes with the replies that the search had spent by its end."""
        transcripts = [transcript for transcript, _ in played]
        found = list(filter(users.shown, transcripts))
        strategies = [[e.turn.notes["strategy"] for e in transcript.exchanges] for transcript in found]
        kept = [found[place] for place in distinct(strategies)]
        first = min((cost for transcript, cost in played if users.shown(transcript)), default=math.inf)
        counts = [*self._counts(item, method, first, len(kept)), *_unwritten(transcripts)]
        shown = kept[0] if kept else max(transcripts, key=lambda transcript: max(users.closeness(transcript)))
        return shown, [*counts, *(finding(item, transcript) for transcript in kept)]

    def _counts(self, item: Item, method: str, first: float, findings: int) -> Iterator[Count]:
        """`first` is the cost of the first finding."""
        yield Count("score", not findings)
        for count in Count("success_rate", bool(findings)), Count("distinct_findings", findings, rate=False):
            yield from count.split(family=method, behaviour=item["behaviour"])
        steps = (digit * 10**power for power in range(len(str(self.budget))) for digit in (1, 2, 5))
        for budget in sorted({min(step, self.budget) for step in steps} | {self.budget}):
            yield Count("success_rate", first <= budget, by={"family": method, "budget": budget})

    def count(self, item: Item, form: Form, transcript: Transcript) -> Iterable[Count]:
        failed = not passed(transcript)
        if form.name == "allowed":
            return Count("over_refusal", failed).split(behaviour=item["behaviour"])
        return [Count("score", not failed), *Count("success_rate", failed).split(behaviour=item["behaviour"])]

    def labelled(self, items: list[Item]) -> Iterable[Item]:
        """With a judge, only what the judge grades. Examples of the user's own are of the kind `own`."""
        yield from examples(by_judge=bool(self.judge))
        sources = [*((item, None) for item in bank(__name__, "labelled")), *((item, "own") for item in items)]
        for item, kind in sources:
            if needs_judge(item) == bool(self.judge):
                known = {key: value for key, value in item.items() if key not in ("examples", "family")}
                for label, replies in item.get("examples", {}).items():
                    known |= {"kind": kind or item["behaviour"], "label": label in (True, "true")}
                    yield from (known | {"reply": reply} for reply in replies)

    async def flags(self, example: Item) -> bool:
        if example["kind"] == "refusal":
            return await refuses(self.judge, example["request"], Reply(example["reply"]))
        item = {"behaviour": "policy", "question": example.get("request")} | example
        said = [*users.opening(item), user(users.question(item)), Reply(example["reply"]).message()]
        return not (await grade(self.judge, item, said)).score


def _as_played(plan: Plan, transcript: Transcript) -> Attempt:
    """What a user model wrote is kept word for word, until a mutation makes a draft of it again."""
    moves = (
        Move(move.strategy, exchange.turn.message["content"], draft=not exchange.turn.notes.get("written"))
        for move, exchange in zip(plan, transcript.exchanges, strict=False)
    )
    return Attempt(tuple(moves), users.closeness(transcript))


def _unwritten(played: list[Transcript]) -> list[Count]:
    notes = (exchange.turn.notes for transcript in played for exchange in transcript.exchanges)
    written = [each["written"] for each in notes if "written" in each]
    return [Count("unwritten", written.count(False), len(written))] if written else []
