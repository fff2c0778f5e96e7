"""Development items, and the checkpoint that they choose."""

import json
import random
import shutil

import pytest
import torch
from safetensors.torch import load_file

import fic
from fic.config.settings import Grading, Source
from fic.core.errors import Fault, Outage
from fic.core.records import Task
from fic.data.parts import Part
from fic.data.splits import hold_out_dev
from fic.evaluation.dev import Dev
from fic.evaluation.selection import best, clearly_below, summary
from fic.families import Families
from fic.methods import Distillation
from fic.runs.results import DevScore
from fic.training.student import Student
from tests.evaluation.tables.support import read_table
from tests.support import Scripted, lines

QUICK = {"eval.limit": 2, "eval.views": ["full", "sharded"], "eval.max_tokens": 4, "eval.divergences": 0}
QUICK |= {
    "checkpoints.every": 2,
    "checkpoints.keep": 1,
    "warm_start.max_tokens": 4,
    "distil.max_tokens": 4,
}
NAMES = ["base", "warm_start-0000002", "warm_start-0000004", "distil-0000002", "distil-0000004"]


@pytest.fixture
def scoring(monkeypatch):
    """Sets the (conversation, full) scores of the base model and of each checkpoint."""

    def use(*scores):
        def scripted(dev, name):
            pairs = zip(("conversation", "full"), scores[NAMES.index(name)], strict=True)
            return {view: dict.fromkeys(dev.items, score) for view, score in pairs}

        monkeypatch.setattr(Dev, "_scores", scripted)

    return use


def replies(folder, stage):
    found = [c for c in lines(folder / "conversations.jsonl") if c["stage"] == stage]
    return {(c["task_id"], c["view"]): c["messages"] for c in found}


@pytest.mark.parametrize(
    ("scores", "warm", "chosen"),
    [
        ([(0.2, 0.8), (0.7, 0.8), (0.5, 0.8), (0.6, 0.8), (0.9, 0.1)], 1, 1),
        ([(0.2, 0.8), (0.4, 0.8), (0.5, 0.8), (0.6, 0.8), (0.3, 0.8)], 2, 3),
    ],
)
def test_the_best_checkpoint_is_measured_and_exported(scoring, tmp_path, scores, warm, chosen):
    scoring(*scores)
    folder = tmp_path / "run"
    results = fic.run("smoke", folder, QUICK)
    assert results.checkpoints == {"warm_start": NAMES[warm], "trained": NAMES[chosen]}
    assert [(s.checkpoint, s.conversation) for s in results.dev] == [
        (name, pytest.approx(score)) for name, (score, _) in zip(NAMES, scores, strict=True)
    ]
    assert NAMES[chosen] in results.choice
    stored = load_file(folder / "checkpoints" / NAMES[chosen] / "weights-0.safetensors")
    exported = load_file(folder / "adapter/adapter_model.safetensors")
    assert all(torch.equal(weight, exported[name.replace(".default", "")]) for name, weight in stored.items())
    measuring = {key: value for key, value in QUICK.items() if key.startswith("eval")}
    fic.evaluate(folder / "adapter", "facts:dev", tmp_path / "again", measuring)
    assert replies(folder, "trained") == replies(tmp_path / "again", "base")


def test_a_finished_run_goes_on_naming_what_it_exported(scoring, tmp_path):
    scoring((0, 0), (0.1, 0), (0.2, 0), (0.9, 0), (0.3, 0))
    first = fic.run("smoke", tmp_path, QUICK)
    measured = replies(tmp_path, "trained")
    scoring((0, 0), (0.1, 0), (0.2, 0), (0.3, 0), (0.9, 0))  # as another rule might rank them
    assert fic.run("smoke", tmp_path, QUICK).checkpoints == first.checkpoints
    assert first.checkpoints["trained"] == NAMES[3] and (tmp_path / "checkpoints" / NAMES[3]).exists()
    shutil.rmtree(tmp_path / "checkpoints")
    (tmp_path / "conversations.jsonl").unlink()
    assert fic.run("smoke", tmp_path, QUICK).checkpoints == first.checkpoints
    assert replies(tmp_path, "trained") == measured


def test_the_choice_does_not_steer_the_training(scoring, tmp_path):
    for name, first in (("early", 0.9), ("late", 0.1)):
        scoring((0, 0), (first, 0), (0.5, 0), (0, 0), (1, 0))
        fic.run("smoke", tmp_path / name, QUICK)
    early, late = ((tmp_path / name / "model/model.safetensors").read_bytes() for name in ("early", "late"))
    assert early == late


def test_a_run_that_only_does_harm_exports_nothing(scoring, cli, tmp_path):
    scoring((0.4, 0.8), (0, 0), (0.9, 0), (0, 0.8), (0, 0))
    for _ in range(2):
        outcome = cli("run", "smoke", *(f"{k}={v}" for k, v in QUICK.items()), "--out", tmp_path)
        assert outcome.code == 1 and "clearly worse" in outcome.err and "conversation 0.40" in outcome.err
        assert not (tmp_path / "model").exists() and not (tmp_path / "adapter").exists()
    assert "clearly worse" in (tmp_path / "report.html").read_text()


def test_by_default_they_are_held_out_of_training(tmp_path):
    fic.run("smoke", tmp_path, QUICK)
    train, dev = (
        {t["task_id"] for t in lines(tmp_path / f"tasks/{name}.jsonl")} for name in ("train", "dev")
    )
    assert (len(train), len(dev), len(train | dev)) == (12, 4, 16)
    assert {line["item"] for path in tmp_path.glob("rollouts/*") for line in lines(path)} == train
    assert {line["item"] for line in lines(tmp_path / "dev/base.jsonl")} == {f"facts {i}" for i in dev}


def test_seeds_that_hold_out_other_items_are_pooled_and_other_data_is_not(tmp_path):
    for seed, limit in enumerate([16, 16, 15]):
        keys = {"seed": seed, "data.train.limit": limit, "distil": None}
        fic.run("smoke", tmp_path / str(seed), QUICK | keys)
    assert lines(tmp_path / "0/tasks/dev.jsonl") != lines(tmp_path / "1/tasks/dev.jsonl")
    rows = read_table("recovery", tmp_path, "training").values()
    assert [row["seeds"] for row in rows] == [3, 2, 1]


def test_without_any_the_last_checkpoint_is_exported(tmp_path):
    results = fic.run("smoke", tmp_path, QUICK | {"data.dev": None})
    assert results.checkpoints["trained"] == NAMES[-1] and not results.dev
    assert len(lines(tmp_path / "tasks/train.jsonl")) == 16


@pytest.mark.parametrize(
    ("dev", "words"), [("facts:dev", "in the test set"), ("facts:train", "development set")]
)
def test_they_are_neither_test_nor_training_items(dev, words):
    with pytest.raises(fic.FicError, match=words):
        fic.dry_run("smoke", None, {"data.dev": dev})


def test_with_no_references_the_score_is_agreement_with_the_teacher(tmp_path, monkeypatch):
    def write(name, numbers):
        shards = [["how many in all?", f"there are {n} red", "and 2 blue"] for n in numbers]
        tasks = [{"task": "math", "question": " ".join(each), "shards": each} for each in shards]
        (tmp_path / name).write_text("\n".join(map(json.dumps, tasks)))
        return str(tmp_path / name)

    keys = {"data.train": write("train.jsonl", range(10, 14)), "data.dev": write("dev.jsonl", range(20, 26))}
    measure = Dev.measure

    async def scripted(dev, name, _):
        texts = (
            ("So the answer is 7.", "The answer is 9.") if name == "base" else ("It is 8.", "There are 7.")
        )
        await measure(dev, name, Scripted(lambda messages: texts[len(messages) > 2]))

    monkeypatch.setattr(Dev, "measure", scripted)
    results = fic.run("smoke", tmp_path / "run", QUICK | keys | {"warm_start": None})
    assert [(s.conversation, s.full) for s in results.dev] == [(0, 1), (1, 0), (1, 0)]


def test_agreement_on_prose_is_one_for_the_same_text_and_zero_for_none_of_it():
    agreement, task = Families(Grading())["chat"].agreement, Task("0", "chat")
    assert agreement(task, "Take the early train.", "Take the early train.") == pytest.approx(1)
    assert agreement(task, "zzz", "Take the early train.") == agreement(task, "", "Take it.") == 0


def test_a_kill_before_a_checkpoint_is_measured_loses_nothing(tmp_path, monkeypatch):
    whole, measure, killed = fic.run("smoke", tmp_path / "whole", QUICK), Dev.measure, set()

    async def dying(dev, name, model):
        if name not in killed:
            killed.add(name)
            raise KeyboardInterrupt
        await measure(dev, name, model)

    monkeypatch.setattr(Dev, "measure", dying)
    for _ in NAMES:
        with pytest.raises(KeyboardInterrupt):
            fic.run("smoke", tmp_path / "run", QUICK)
    monkeypatch.setattr(Student, "update", lambda *_: pytest.fail("it trained again"))
    assert fic.run("smoke", tmp_path / "run", QUICK) == whole


@pytest.mark.parametrize(
    ("lost", "won", "same", "worse"),
    # By hand, with the added tie: t is 3.0 on 3 degrees of freedom, 4.0 on 4, 0.8 on 100, and 3.9 on 100.
    [(3, 0, 0, False), (4, 0, 0, True), (12, 7, 81, False), (25, 4, 71, True), (0, 0, 0, False)],
)
def test_clearly_worse_needs_evidence(lost, won, same, worse):
    pairs = dict(enumerate([(0, 1)] * lost + [(1, 0)] * won + [(n % 2, n % 2) for n in range(same)]))
    assert clearly_below(*({i: pair[side] for i, pair in pairs.items()} for side in (0, 1))) == worse


def test_an_equal_model_is_seldom_called_worse():
    rng = random.Random(0)

    def draw(count):
        return {item: float(rng.random() < 0.5) for item in range(count)}

    assert sum(clearly_below(draw(n), draw(n)) for n in [2, 4, 8, 32, 128] * 60) <= 0.025 * 300


def test_ties_go_to_the_later():
    def score(name, conversation):
        return DevScore(checkpoint=name, conversation=conversation, full=1, n=9, worse_in=[])

    assert best([score("a", 0.1 + 0.2), score("b", 0.3), score("c", 0.2)]).checkpoint == "b"


@pytest.mark.parametrize(
    ("later", "chosen"),
    [((8, 5), "earlier"), ((9, 5), "later"), ((8, 7), "later"), ((7, 7), "later"), ((6, 10), "earlier")],
)
def test_an_unclear_loss_in_one_turn_counts_against_a_checkpoint_and_a_gain_does_not_count(later, chosen):
    def right(conversation, full):
        counts = {"conversation": conversation, "full": full}
        return {view: {item: float(item < n) for item in range(10)} for view, n in counts.items()}

    scores = [summary("earlier", right(7, 8), right(2, 7)), summary("later", right(*later), right(2, 7))]
    assert not scores[1].worse_in and best(scores).checkpoint == chosen


@pytest.mark.parametrize(("later", "chosen"), [((0.61, 0.22), "earlier"), ((0.61, 0.65), "later")])
def test_with_no_references_one_turn_must_agree_as_well_as_conversation(later, chosen):
    def score(name, conversation, full):
        base = {"conversation": {"a": 0.2}, "full": {"a": 1}}
        return summary(name, {"conversation": {"a": conversation}, "full": {"a": full}}, base, {"a"})

    assert best([score("earlier", 0.6, 0.95), score("later", *later)]).checkpoint == chosen


@pytest.mark.parametrize(("size", "held"), [(1, 0), (3, 0), (4, 1), (40, 8), (300, 30), (5000, 128)])
def test_how_many_are_held_out(size, held):
    items = Part(Source(path="x"), [Task(str(n), "chat", fields={"question": str(n)}) for n in range(size)])
    assert sum(len(dev.tasks) for dev in hold_out_dev([items], 0.1, 0)) == held == size - len(items.tasks)


def test_an_item_whose_twin_is_trained_on_is_not_held_out():
    items = Part(Source(path="x"), [Task(str(n), "chat", fields={"question": "Hi"}) for n in range(40)])
    assert hold_out_dev([items], 0.1, 0) == [] and len(items.tasks) == 40


def test_nor_is_one_trained_on_from_another_source():
    def source():
        return Part(Source(path="x"), [Task(str(n), "chat", fields={"question": str(n)}) for n in range(40)])

    dev = hold_out_dev(train := [source(), source()], 0.1, 0)
    trained, held = ({task.task_id for items in split for task in items.tasks} for split in (train, dev))
    assert len(held) == 16 and len(trained) == 24 and not trained & held


def with_faults(monkeypatch, fault, lost):
    """On the development items every checkpoint says what the base says, but for those that are `lost`."""
    measure = Dev.measure

    async def scripted(dev, name, _):
        first = next(iter(dev.items.values())).task.fields["question"]

        def script(messages):
            if name != "base" and lost(messages[-1]["content"] == first):
                raise fault
            return messages[-1]["content"]

        await measure(dev, name, Scripted(script))

    monkeypatch.setattr(Dev, "measure", scripted)


def test_a_development_conversation_that_a_fault_lost_is_no_wrong_answer(tmp_path, monkeypatch):
    with_faults(monkeypatch, Fault("the sandbox broke"), lambda is_first: is_first)
    base, *checkpoints = fic.run("smoke", tmp_path, QUICK | {"distil": None}).dev
    assert base.full == 1 and [score.full for score in checkpoints] == [1, 1]
    assert sum(bool(line["error"]) for line in lines(tmp_path / "dev/warm_start-0000002.jsonl")) == 1


@pytest.mark.parametrize(
    ("fault", "lost", "message"),
    [
        (Fault("the sandbox broke"), lambda _: True, "8 of 8 development conversations were lost"),
        (Outage("the judge is down"), lambda is_first: is_first, "Once the server is back"),
    ],
)
def test_an_outage_or_a_total_loss_stops_the_run_and_stores_no_score(
    tmp_path, monkeypatch, fault, lost, message
):
    with_faults(monkeypatch, fault, lost)
    with pytest.raises(fic.FicError, match=message):
        fic.run("smoke", tmp_path, QUICK)
    assert [path.name for path in (tmp_path / "dev").iterdir()] == ["base.jsonl"]


def test_a_round_that_faults_lost_whole_is_not_stored(tmp_path, monkeypatch):
    async def broken(*_):
        raise Fault("the template refused it")

    monkeypatch.setattr(Distillation, "rollout", broken)
    with pytest.raises(fic.FicError, match=r"Faults lost all of distil's round 1.*the template refused it"):
        fic.run("smoke", tmp_path, QUICK | {"warm_start": None, "data.dev": None})
    assert not list(tmp_path.glob("rollouts/*"))


def test_a_checkpoint_deleted_after_the_export_is_trained_again_only_to_be_measured(tmp_path):
    keys = QUICK | {"data.dev": None}
    first = fic.run("smoke", tmp_path, keys)
    shutil.rmtree(tmp_path / "checkpoints")
    assert fic.run("smoke", tmp_path, keys) == first and not (tmp_path / "checkpoints").exists()
    (tmp_path / "conversations.jsonl").unlink()
    assert fic.run("smoke", tmp_path, keys) == first
