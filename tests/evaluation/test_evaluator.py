"""`fic eval` and `fic compare` on a scripted server, whose gap is known by construction.

Task k has three shards, and the answer 100 + k. The server solves every task in one turn. In conversation:
  k = 0, 1, 2, 3   guesses wrongly at once, and then repeats itself
  k = 4, 5         is right at the second turn, and wrong at the third
  k = 6, 7, 8      asks twice, and then is right
  k = 9            only ever asks
"""

import json
import re

import numpy as np
import pytest
from scipy.stats import bootstrap

import fic
from fic.evaluation.gates import METRICS
from fic.evaluation.statistics import Measure, estimate, mean, over_families, ratio
from tests.server import HANG, NULL, OVERFLOW, Server, completion, error


def write_tasks(path, count=10, **more):
    tasks = [
        {
            "task_id": f"t{k}",
            "question": f"How many in box {k}? It has pens. It has 2 lids.",
            "answer": 100 + k,
            "shards": [f"How many in box {k}?", "It has pens.", "It has 2 lids."],
            **more,
        }
        for k in range(count)
    ]
    path.write_text("".join(json.dumps(task) + "\n" for task in tasks))
    return path


@pytest.fixture
def tasks(tmp_path):
    return write_tasks(tmp_path / "tasks.jsonl")


def state(request):
    said = [message["content"] for message in request["messages"] if message["role"] == "user"]
    return int(re.search(r"box (\d+)", said[0])[1]), said


def lost_model(request):
    k, said = state(request)
    right, wrong, asks = (
        f"The answer is {100 + k}.",
        "The answer is 1.",
        ["What is in it?", "What else?", "Any more?"],
    )
    if "box" in said[-1] and "lids" in said[-1]:
        return right
    script = (
        [wrong] * 3 if k < 4 else [asks[0], right, wrong] if k < 6 else [*asks[:2], right] if k < 9 else asks
    )
    return script[min(len(said), 3) - 1]


def value(results, metric, view="sharded", **keys):
    return results.find(**{"task": "all", "view": view, "metric": metric, **keys}).value


def test_a_known_gap_is_found_in_every_metric(tasks, tmp_path):
    with Server(lost_model) as server:
        results = fic.evaluate(server.spec, tasks, tmp_path / "out", {"eval.samples": 5})
    expected = {
        "score": 0.3,
        "score_any_turn": 0.5,
        "aptitude": 0.3,
        "unreliability": 0,
        "recovery": 0.3,
        "self_ratio": 0.3,
        "gap": 0.7,
        "gap_closed": 0,
        "premature_rate": 0.6,
        "wrong_early_rate": 0.4,
        "no_answer_rate": 0.1,
        "repeat_rate": 8 / 30,
        "reply_tokens": (6 * 12 + 3 * 10 + 8) / 10,
        "truncated_rate": 0,
        "overflow_rate": 0,
    }
    assert {metric: value(results, metric) for metric in expected} == pytest.approx(expected)
    assert [value(results, "score", view) for view in ("full", "concat")] == [1, 1]
    assert value(results, "retention", "full") == 1 and value(results, "score", task="math", shards=3) == 0.3
    read = sum(len(m["content"].split()) for request in server.requests for m in request["messages"])
    assert 50 * sum(
        value(results, "prompt_tokens", view) for view in ("full", "concat", "sharded")
    ) == pytest.approx(read)
    assert {(row.n, row.errors) for row in results.rows if row.metric == "score"} == {(10, 0)}
    assert {row.metric for row in results.rows} <= set(METRICS)


def test_remedies_are_measured_with_their_cost(tasks, tmp_path, cli):
    def script(request):
        if "<user>" in request["messages"][-1]["content"]:
            return " ".join(re.findall(r"<user>\s*(.*?)\s*</user>", request["messages"][-1]["content"], re.S))
        return lost_model(request)

    with Server(script) as server:
        flags = [
            "--views",
            "full,sharded,revised",
            "--baselines",
            "recap,snowball,wait,user_turns,rewrite,go_on",
        ]
        outcome = cli("eval", server.spec, "--data", tasks, "--out", tmp_path / "out", *flags)
    results = fic.Results.read(tmp_path / "out")
    scores = {
        "recap": 1,
        "snowball": 1,
        "wait": 0.3,
        "user_turns": 1,
        "rewrite": 1,
        "go_on": 0.3,
        "revised": 0.3,
    }
    assert {view: value(results, "score", view) for view in scores} == scores
    assert [value(results, "gap_closed", view) for view in ("recap", "wait")] == [1, 0]
    cost = {
        view: value(results, "prompt_tokens", view)
        for view in ("go_on", "sharded", "wait", "recap", "rewrite")
    }
    assert cost["go_on"] < cost["sharded"] < min(cost["wait"], cost["recap"], cost["rewrite"])
    assert re.search(r"prompt_tokens +rewrite +\d+", outcome.out)


def test_samples_give_aptitude_and_unreliability_from_five_on(tmp_path):
    tasks, answers = write_tasks(tmp_path / "one.jsonl", 1), iter([100, 100, 100, 100, 1])
    with Server(lambda _: f"The answer is {next(answers)}.") as server:
        four, five = (
            fic.evaluate(server.spec, tasks, tmp_path / "out", {"eval.views": "full", "eval.samples": n})
            for n in (4, 5)
        )
    assert value(four, "aptitude", "full") is None
    assert [value(five, m, "full") for m in ("score", "aptitude", "unreliability")] == pytest.approx(
        [0.8, 1, 0.6]
    )


def test_cut_replies_and_overflows_are_the_models_own_doing(tasks, tmp_path):
    def script(request):
        k, said = state(request)
        if k < 2 and len(said) == 2:
            return OVERFLOW
        return completion(f"The answer is {100 + k}.", "length" if k == 9 else "stop")

    with Server(script) as server:
        results = fic.evaluate(server.spec, tasks, tmp_path / "out", {"eval.views": "sharded"})
    found = [value(results, metric) for metric in ("score", "overflow_rate", "truncated_rate")]
    assert found == pytest.approx([1, 0.2, 3 / 28]) and results.errors == 0


def test_faults_are_retried_or_counted_and_the_same_command_asks_only_for_what_is_missing(
    tasks, tmp_path, cli
):
    lasting = {6: error(500), 7: NULL}

    def script(request):
        k, said = state(request)
        return lasting.get(k) if k in lasting and len(said) == 2 else lost_model(request)

    with Server(script, faults=[error(429), error(500), HANG, NULL]) as server:
        command = ["eval", server.spec, "--data", tasks, "--out", tmp_path / "out", "--views", "full,sharded"]
        command += ["compute.retries=2", "compute.request_timeout=2", "--require", "score>=0"]
        first = cli(*command)
        row = fic.Results.read(tmp_path / "out").find(task="all", view="sharded", metric="score")
        assert (row.value, row.n, row.errors) == (1 / 8, 8, 2)
        assert first.code == 1 and "2 conversations were lost" in first.out
        lasting.clear()
        server.requests.clear()
        assert cli(*command).code == 0
        assert sorted(state(request)[0] for request in server.requests) == [6, 6, 6, 7, 7, 7]
        assert cli(*command).code == 0 and len(server.requests) == 6
    assert value(fic.Results.read(tmp_path / "out"), "score") == 0.3
    assert len((tmp_path / "out/conversations.jsonl").read_text().splitlines()) == 20


def test_the_key_is_never_stored(tasks, tmp_path, monkeypatch):
    monkeypatch.setenv("FIC_API_KEY", "sk-very-secret")
    with Server(lost_model, key="sk-very-secret") as server:
        assert value(fic.evaluate(server.spec, tasks, tmp_path / "out"), "score") == 0.3
    assert not any(
        b"very-secret" in path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()
    )


def test_the_published_preset_counts_how_often_the_user_distorts(tasks, tmp_path, cli):
    def helper(request):
        text = request["messages"][-1]["content"]
        if hidden := re.search(r'\{"shard_id": (\d), "detail": "(.*?)"\}', text):
            return json.dumps(
                {"shard_id": int(hidden[1]), "message": hidden[2].replace("2 lids", "some lids")}
            )
        answer = re.search(r"The answer is (\d+)", text)
        if "answer_attempt" in text:
            return f"VERDICT: {'answer_attempt' if answer else 'clarification'}"
        return f"VERDICT: {answer[1]}"

    with Server(lost_model) as server, Server(helper) as other:
        flags = ["--preset", "published", "--user", other.spec, "--views", "sharded", "--limit", 7]
        assert cli("eval", server.spec, "--data", tasks, "--out", tmp_path / "out", *flags).code == 0
    results = fic.Results.read(tmp_path / "out")
    assert len(server.requests) == 7 * 10 * 3
    assert [value(results, m) for m in ("score_any_turn", "distortion_rate")] == pytest.approx([3 / 7, 0.5])
    assert json.loads((tmp_path / "out/provenance.json").read_text())["protocol"]["labeller"] == other.spec


@pytest.mark.parametrize(
    ("condition", "code"),
    [
        ("recovery>=0.3", 0),
        ("recovery>0.3", 1),
        ("score.low>=0.3", 1),
        ("score.high <= 0.61", 0),
        ("retention>=1", 0),
        ("full:score>=1", 0),
        ("base:math:concat:score>=1", 0),
        ("trained:score>=0", 1),
        ("aptitude>=0", 1),
        ("score=1", 2),
    ],
)
def test_require(tasks, tmp_path, cli, condition, code):
    with Server(lost_model) as server:
        assert (
            cli("eval", server.spec, "--data", tasks, "--out", tmp_path / "out", "--require", condition).code
            == code
        )


def test_compare_pairs_the_items_that_both_hold(tasks, tmp_path, cli):
    old, new = tmp_path / "old", tmp_path / "new"

    def better(request):
        k, said = state(request)
        return "The answer is 1." if k == 0 and len(said) == 1 else f"The answer is {100 + k}."

    with Server(lost_model) as one, Server(better) as other:
        fic.evaluate(one.spec, tasks, old)
        fic.evaluate(other.spec, tasks, new, {"eval.limit": 8})
        fic.evaluate(other.spec, write_tasks(tmp_path / "else.jsonl", note="other items"), tmp_path / "else")
        assert "another folder" in cli("eval", other.spec, "--data", tasks, "--out", old).err
    changes = fic.compare(old, new)
    row = changes.find(task="all", view="sharded", metric="score")
    assert (row.value, row.n) == (6 / 8, 8) and row.low > 0
    assert value(changes, "score", "full") == -1 / 8 and value(changes, "retention", "full") == 7 / 8
    partial = cli("compare", old, new, "--require", "score.low>0", "--out", tmp_path / "diff")
    assert partial.code == 1 and fic.Results.read(tmp_path / "diff") == changes and "+0.75" in partial.out
    assert "Not met: score.low>0: items are missing from NEW: 2 of math full, 2 of" in partial.err
    assert "missing from OLD" not in partial.err and "protocols" not in partial.err
    with Server(lost_model) as one:
        fic.evaluate(one.spec, tasks, old := tmp_path / "eight", {"eval.limit": 8})
    assert cli("compare", old, new, "--require", "score.low>0").code == 0
    failed = cli("compare", old, new, "--require", "retention>=0.95")
    assert failed.code == 1 and "0.875" in failed.err
    assert "no item in the same view" in cli("compare", old, tmp_path / "else").err
    assert "holds a run" in cli("compare", old, new, "--out", new).err


def test_the_shard_check_drops_what_concat_fails_and_full_solves(tasks, tmp_path, cli):
    def script(request):
        k, said = state(request)
        return "The answer is 1." if k == 9 or (k < 3 and "\n- " in said[0]) else f"The answer is {100 + k}."

    with Server(script) as server:
        outcome = cli("shard", tasks, "--out", tmp_path / "kept.jsonl", "--check", server.spec)
    assert "7 kept (7 math); 3 dropped: worse as concat than as full" in outcome.err
    assert json.loads((tmp_path / "kept.jsonl").read_text().splitlines()[0])["task_id"] == "t3"


def test_all_is_the_mean_over_families_and_not_over_items(tmp_path):
    words = {"task": "exact", "question": "Say hi. Be brief.", "answer": "hi", "task_id": "e"}
    tasks = write_tasks(tmp_path / "tasks.jsonl")
    tasks.write_text(tasks.read_text() + json.dumps(words))
    with Server(lambda request: lost_model(request) if "box" in str(request) else "hi") as server:
        results = fic.evaluate(server.spec, tasks, tmp_path / "out")
    assert [value(results, "recovery", task=task) for task in ("math", "exact", "all")] == [0.3, 1, 0.65]


def column(values):
    return {f"{i:03}": float(v) for i, v in enumerate(values)}


def test_wilsons_interval_is_the_published_one():
    found = mean(column([1] * 81 + [0] * 182), yes_or_no=True).figures()  # Newcombe (1998), first example
    assert (found["low"], found["high"]) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_the_paired_bootstrap_agrees_with_scipys():
    rng = np.random.default_rng(0)
    bottom = rng.uniform(0.2, 1, 80)
    top = bottom * rng.uniform(0.6, 0.8, 80)
    found = estimate(
        ratio, Measure.mean(column(top)), Measure.mean(column(bottom) | {"unpaired": 9})
    ).figures()
    expected = bootstrap(
        (top, bottom), lambda a, b: a.mean() / b.mean(), paired=True, method="percentile", rng=0
    )
    assert (found["value"], found["n"]) == pytest.approx((top.mean() / bottom.mean(), 80))
    assert (found["low"], found["high"]) == pytest.approx(tuple(expected.confidence_interval), abs=2e-3)


def test_a_ratio_is_undefined_where_its_denominator_cannot_be_told_from_zero():
    def of(right):
        return estimate(ratio, *(Measure.mean(column([1] * k + [0] * (40 - k))) for k in (40, right)))

    assert [of(right).figures()["value"] for right in (0, 2, 10)] == [None, None, 4]
    assert over_families([of(10), of(2)]).figures()["value"] is None


def test_a_grader_that_was_edited_grades_again(tmp_path):
    tasks, grader = write_tasks(tmp_path / "own.jsonl", 2, task="mine"), tmp_path / "grader.py"
    with Server(lambda _: "It is a box.") as server:
        for score in (0, 0.25):
            grader.write_text(f"def grade(record, reply):\n    return {score}\n")
            keys = {"grading.families.mine.function": f"{grader}:grade"}
            assert value(fic.evaluate(server.spec, tasks, tmp_path / "out", keys), "score") == score


def test_chat_settings_are_for_the_measured_model_alone(tmp_path):
    tasks = write_tasks(tmp_path / "own.jsonl", 1, task="mine")
    keys = {"grading.families.mine.rubric": "Is it a box?", "chat.template_args": {"enable_thinking": False}}
    with Server(lambda _: "It is a box.") as server, Server(lambda _: "VERDICT: 10") as judge:
        fic.evaluate(server.spec, tasks, tmp_path / "out", keys | {"grading.judge": judge.spec})
    assert "chat_template_kwargs" in server.requests[0] and "chat_template_kwargs" not in judge.requests[0]


def test_a_test_item_that_the_sharder_lost_is_asked_for_again(tmp_path, cli):
    tasks, down = write_tasks(tmp_path / "uncut.jsonl", 3, shards=None), {1}

    def sharder(request):
        text = request["messages"][-1]["content"]
        k = int(re.search(r"box (\d)", text)[1])
        pieces = [f"How many in box {k}?", "It has pens.", "It has 2 lids."]
        return (
            error(500) if k in down else json.dumps({"differences": []} if "differences" in text else pieces)
        )

    with Server(lost_model) as server, Server(sharder) as cutter:
        command = ["eval", server.spec, "--data", tasks, "--out", tmp_path / "out", "--sharder", cutter.spec]
        assert "lost 1 items" in cli(*command).err and not server.requests
        down.clear()
        cutter.requests.clear()
        assert cli(*command).code == 0 and len(cutter.requests) == 3
    assert fic.Results.read(tmp_path / "out").rows[0].n == 3
