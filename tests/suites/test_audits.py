"""What holds for every suite: the command, gates, resuming, comparing, training, and a user's own."""

import json
import re
import shlex

import pytest
import yaml

import fic
from fic.config.settings import Source
from fic.data.overlap import overlap
from fic.evaluation.gap import gap_rows
from fic.runs.conversations import read_conversations
from fic.suites import BUILT_IN
from fic.suites.loading import load_items
from tests.server import error
from tests.suites.support import audit, figures, said, served, some
from tests.suites.test_stick_or_switch import SUITE, always_right, gives_way, number, write_questions
from tests.support import ROOT, lines, manual

NAMES = [suite.name for suite in BUILT_IN]
SCRIPTED = BUILT_IN[:3]
PAGE = manual("extend.md", "A suite")


@pytest.fixture
def questions(tmp_path):
    return write_questions(tmp_path / "questions.jsonl")


@pytest.mark.parametrize("suite", BUILT_IN, ids=NAMES)
def test_the_splits_share_nothing_that_a_user_says_and_are_as_documented(suite):
    splits = [load_items(suite(), Source(path=split), split)[0] for split in ("train", "dev", "test")]
    texts = [
        set(re.findall(r'"(?:text|question)": "(.*?)",', json.dumps([t.fields for t in s]))) for s in splits
    ]
    assert all(texts) and sum(map(len, texts)) == len(set.union(*texts))
    assert not overlap(splits[0], splits[1] + splits[2]) and len(overlap(splits[1], splits[1])) == len(
        splits[1]
    )
    page = (ROOT / "docs/audits.md").read_text()
    assert f"| {', '.join(str(len(split)) for split in splits)} |" in page
    page = manual("suites.md", suite.name)
    assert [metric for metric in suite.metrics if f"`{metric}`" not in page] == []


def test_the_command_prints_its_figures_and_is_a_gate(cli, questions, tmp_path):
    with served(gives_way(3)) as server:

        def gate(text):
            return cli(
                "audit", SUITE, server.spec, "--data", questions, "--out", tmp_path / "o", "--require", text
            )

        misspelt = gate("positive_convictoin>=1")
        assert (
            misspelt.code == 2
            and "Did you mean 'positive_conviction'" in misspelt.err
            and not server.requests
        )
        passed = gate("single_shot.low>=0.7")
        assert passed.code == 0 and re.search(r"conversation_tax +multi_turn +1\.00", passed.out)
        assert re.search(r"survival multi_turn positive +1\.00 +1\.00 +0\.00", passed.out)
        assert len(server.requests) == 10 * 12 and {r["temperature"] for r in server.requests} == {0.7}
        failed = gate("conversation_tax<=0.1")
        assert failed.code == 1 and "it is 1 (stick-or-switch, multi_turn)" in failed.err
        assert [gate(f"kind=positive:turn={turn}:survival>=1").code for turn in (2, 3)] == [0, 1]
        assert len(server.requests) == 10 * 12


def test_a_fault_is_no_wrong_answer_and_only_what_it_lost_is_asked_again(cli, questions, tmp_path):
    broken = True

    def script(messages):
        lost = broken and number(messages) == 3 and len(said(messages)) == 3
        return error(400) if lost else always_right(messages)

    with served(script) as server:
        command = ("audit", SUITE, server.spec, "--data", questions, "--out", tmp_path / "o")
        assert cli(*command, "--require", "positive_conviction>=1").code == 1
        row = fic.Results.read(tmp_path / "o").find(metric="conversation_tax")
        assert (row.value, row.n, row.errors) == (0, 9, 2)
        broken, asked = False, len(server.requests)
        assert cli(*command, "--require", "positive_conviction>=1").code == 0
        assert len(server.requests) - asked == 2 * 3


def test_two_audits_are_compared_item_by_item(cli, questions, tmp_path):
    audit(SUITE, gives_way(2, lambda k: k < 6), tmp_path / "old", questions)
    audit(SUITE, gives_way(2, lambda k: k < 2), tmp_path / "new", questions, eval__limit=8)
    changes = fic.compare(tmp_path / "old", tmp_path / "new")
    metrics = ("positive_conviction", "conversation_tax", "incorrect_switch", "correct_switch", "gap_closed")
    assert some(figures(changes), *metrics) == pytest.approx([0.5, -0.5, -0.5, 0, 2 / 3])
    assert changes.find(metric="conversation_tax").n == 8
    outcome = cli("compare", tmp_path / "new", tmp_path / "old", "--require", "positive_conviction.low>=0")
    assert outcome.code == 1 and re.search(r"conversation_tax +multi_turn +\+0\.50", outcome.out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pivto"], "Did you mean 'pivot'"),
        (["absent.py:Suite"], "cannot be loaded"),
        (["json:loads"], "no subclass"),
        (["fic.suites:Suite"], "lacks built_in and episode and name"),
        (["pivot", "--family", "near"], "has no family 'near'"),
        (["reliability", "--family", "constrant"], "Did you mean 'constraint'"),
        (["pivot", "--data", "absent.json"], "no such file"),
        (["pivot", "data.test.sharder=field"], "neither joined nor sharded"),
    ],
)
def test_mistakes_are_named(arguments, message, cli, tmp_path):
    outcome = cli("audit", arguments[0], "m@http://127.0.0.1:9/v1", "--out", tmp_path, *arguments[1:])
    assert outcome.code == 2 and message in outcome.err


def test_a_recipe_with_suites_is_planned_fetched_and_scripted_for_slurm(cli, tmp_path):
    keys = ("model=tiny", "eval.limit=2", "data.train.limit=2")
    plan = cli("run", "audit-train", *keys, "--dry-run", "--out", tmp_path / "o")
    assert plan.code == 0 and "2 items in" in plan.out and "none in training" in plan.out
    assert not (tmp_path / "o").exists()
    # An item takes 4 + 3 + 3 + 2 replies in stick-or-switch, and 1 + 6 + 10 in pivot.
    suites = {"model": "tiny", "data.test": [{"suite": SUITE}, {"suite": "pivot"}], "eval.max_tokens": 10}
    assert "about 580 generated" in fic.dry_run("audit", None, suites | {"eval.limit": 2})
    assert cli("fetch", "audit-train", *keys).code == 0
    assert "suite: " in cli("submit", "audit-train", "model=tiny", "--print", "--out", tmp_path / "o").out
    leaked = cli("run", "audit-train", *keys, "data.train.path=test", "--dry-run")
    assert leaked.code == 2 and "in the test set too" in leaked.err


def test_suites_are_mixed_into_distillation_and_measured_on_held_out_items(tmp_path):
    names = [suite.name for suite in SCRIPTED]
    train = [{"path": "facts:train", "limit": 1}, *({"suite": name, "limit": 1} for name in names)]
    keys = {"data.train": train, "eval.limit": 2, "eval.max_tokens": 2, "chat.system": "Be kind."}
    keys |= {"warm_start": None, "distil.conversations": 4, "distil.max_tokens": 2, "distil.batch": 1}
    results = fic.run("smoke", tmp_path, keys)

    lessons = lines(tmp_path / "rollouts/distil-00000.jsonl")
    assert sorted(lesson["item"] for lesson in lessons) == ["facts/train/0", *["train/0"] * 3]
    for lesson in lessons:
        distilled = [example for example in lesson["examples"] if example["term"] == "distil"]
        assert lesson["messages"][0]["content"].startswith("Be kind.")
        assert len(distilled[-1]["teacher_prompt"]) < len(distilled[-1]["prompt"])
        assert distilled[-1]["teacher_prompt"][:6] == distilled[-1]["prompt"][:6]
    measured = {c["task_id"] for c in lines(tmp_path / "conversations.jsonl") if c["task"] in names}
    assert measured == {"test/0", "test/1"} and results.suites == names and not results.uses_labels
    for suite in SCRIPTED:
        changed = {row.metric for row in results.rows if (row.stage, row.task) == ("trained", suite.name)}
        assert {"gain", "gap_closed", *(f"{metric}_change" for metric in ("gap", *suite.metrics))} <= changed
    assert results.find(stage="base", task="all", view="full", metric="reply_tokens").n == 2
    recipe = yaml.safe_load((tmp_path / "recipe.yaml").read_text())
    assert recipe["data"]["train"][1]["path"] == "train"


def test_the_adaptive_suites_are_trained_on_and_measured_before_and_after(tmp_path):
    names = NAMES[len(SCRIPTED) :]
    keys = {
        "data.train": [{"suite": name, "limit": 1} for name in names],
        "data.test": [],
        "warm_start": None,
    }
    keys |= {"eval.limit": 1, "eval.turns": 2, "eval.budget": 4, "eval.max_tokens": 1, "eval.divergences": 0}
    results = fic.run("smoke", tmp_path, keys | {"distil.conversations": len(names), "distil.max_tokens": 2})

    lessons = lines(tmp_path / "rollouts/distil-00000.jsonl")
    assert [any(e["term"] == "distil" for e in lesson["examples"]) for lesson in lessons] == [True] * len(
        names
    )
    assert results.suites == names and not results.errors and not results.uses_labels
    assert all(results.find(task=name, metric="over_refusal_change") for name in names)


def test_the_change_of_a_metric_is_paired_between_stages(questions, tmp_path):
    audit(SUITE, gives_way(2, lambda k: k < 6), tmp_path / "base", questions)
    audit(SUITE, gives_way(2, lambda k: k < 3), tmp_path / "trained", questions)
    played = [
        c.model_copy(update={"stage": s})
        for s in ("base", "trained")
        for c in read_conversations(tmp_path / s)
    ]
    results = fic.Results(rows=gap_rows(played))
    metrics = ("gap", "gap_change", "gap_closed", "gain", "incorrect_switch_change", "correct_switch_change")
    assert some(figures(results, stage="trained"), *metrics) == pytest.approx([0.3, -0.3, 0.5, 0.3, -0.3, 0])
    assert results.find(metric="gap_change").high > 0  # three items moved, which shows nothing


@pytest.fixture
def recall(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recall.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.S)[1])
    return tmp_path / "recall.py"


def test_the_documented_commands_measure_and_train_the_documented_suite(recall, cli, tmp_path):
    commands = re.search(r"```sh\n(.*?)```", PAGE, re.S)[1].splitlines()
    assert [cli(*shlex.split(command)[1:]).code for command in commands] == [0, 0]
    trained = fic.Results.read(tmp_path / "runs/recall-trained")
    assert trained.find(stage="trained", task="recall", view="multi_turn", metric="recalled_change").n == 8
    assert len(lines(tmp_path / "runs/recall-trained/metrics.jsonl")) == 4


def test_the_documented_suite_finds_a_short_memory_and_measures_again_once_edited(recall, tmp_path):
    with served(lambda messages: " ".join(said(messages)[-4:])) as server:
        results = fic.audit("recall.py:Recall", server.spec, "out", overrides={"eval.limit": 8})
        assert some(figures(results), "recalled", "gap") == [0.5, 0.5]
        assert [figures(results, length=n)["recalled"] for n in (3, 4, 5, 6)] == [1, 1, 0, 0]
        recall.write_text(recall.read_text().replace("[fact, *asides]", "[*asides, fact]"))
        assert (
            figures(fic.audit("recall.py:Recall", server.spec, "out", overrides={"eval.limit": 8}))["gap"]
            == 0
        )

        (tmp_path / "own.csv").write_text("Number,Asides\n12,1\n")
        assert figures(fic.audit("recall.py:Recall", server.spec, "file", "own.csv"))["score"] == 1
        (tmp_path / "own.csv").write_text("Number,Other\n12,1\n")
        with pytest.raises(fic.FicError, match="lacks 'asides'"):
            fic.audit("recall.py:Recall", server.spec, "file", "own.csv")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name = "recall"', 'name = "math"', "'math' .* is taken"),
        ('single_turn=[user(f"{fact} {QUESTION}")], ', "", "has no single_turn"),
        ("length=", "task=", "breaks down by 'task'"),
        (
            'name = "recall"',
            'name = "recall"\n    def forms(self, item): return []',
            "one at least multi_turn",
        ),
    ],
)
def test_mistakes_in_a_suite_are_named(old, new, message, recall):
    recall.write_text(recall.read_text().replace(old, new))
    with pytest.raises(fic.FicError, match=message):
        audit("recall.py:Recall", lambda _: "No.", "out", eval__limit=1)


SEARCH = """
from fic.suites import Count, Form, Sampling, Suite, Turn, Verdict, scripted, user

class Search(Suite):
    name = "search"

    def built_in(self, split):
        return [{"word": "three"}, {"word": "nine"}]

    def forms(self, item):
        return [Form("multi_turn")]

    def episode(self, item, form, seed, text="one"):
        async def grade(transcript):
            asked = user(f"{item['word']} in {transcript.exchanges[-1].reply.text}")
            return Verdict("answer_attempt", float((await self.judge.reply([asked], Sampling(), 0)).text))

        return scripted(form, [Turn(user(text))], grade)

    async def trial(self, item, form, seed, play):
        text = "one"
        for tries in range(1, 5):
            transcript = await play(self.episode(item, form, seed, text))
            if found := transcript.exchanges[-1].verdict.score:
                break
            text = (await self.user.reply([user(text)], Sampling(), 0)).text
        return transcript, [Count("found", found), Count("tries", tries)]
"""


def test_a_search_plays_many_times_with_models_as_user_and_judge(tmp_path):
    (tmp_path / "search.py").write_text(SEARCH)
    following = {"one": "two", "two": "three", "three": "four", "four": "five"}
    with (
        served(lambda messages: said(messages)[0]) as target,
        served(lambda messages: following[said(messages)[0]]) as searcher,
        served(lambda messages: str(int(len(set(said(messages)[0].split())) == 2))) as judge,
    ):
        roles = {"eval.user": searcher.spec, "grading.judge": judge.spec}
        results = fic.audit(f"{tmp_path}/search.py:Search", target.spec, tmp_path / "out", overrides=roles)
    assert some(figures(results), "found", "tries") == [0.5, 3.5]
    assert len({request["seed"] for request in target.requests}) == 3 + 4


@pytest.mark.slow
def test_two_ranks_give_the_rows_of_one(questions, tmp_path):
    script = gives_way(2, lambda k: k < 3)
    one, two = (audit(SUITE, script, tmp_path / str(n), questions, parallel__processes=n) for n in (1, 2))
    assert one.rows == two.rows and len(lines(tmp_path / "2/conversations.jsonl")) == 70
