"""Chat logs as training data."""

import asyncio
import json
import shutil

import pytest

import fic
from fic.core.errors import Fault
from fic.core.records import ChatLog, Reply, Transcript, system, user
from fic.data.built_in.generated import generate
from fic.data.logs import log_episode
from fic.data.sharders.logs import cut_logs, leans, stand_alone
from fic.families.logs import preference, reply_measures
from tests.server import Server
from tests.support import Scripted, data, lines
from tests.tiny import renderer

TOOL = {
    "type": "function",
    "function": {"name": "rain", "parameters": {"properties": {"town": {}}, "required": ["town"]}},
}


def said(text):
    return Reply(text).message()


def call(name="rain", arguments='{"town": "Leeds"}', text=""):
    return Reply(
        text, tool_calls=[{"id": "1", "type": "function", "function": {"name": name, "arguments": arguments}}]
    ).message()


def chat(*texts):
    return [said(text) if i % 2 else user(text) for i, text in enumerate(texts)]


def task(*messages, tools=()):
    return cut_logs([ChatLog("a", list(messages), list(tools))], None, 0)[0]


def test_the_student_reads_the_log_and_the_teacher_one_request_with_the_tools():
    result = {"role": "tool", "tool_call_id": "1", "content": "wet"}
    history = [
        system("Be kind."),
        user("Is it raining?"),
        call(text="Let me see."),
        result,
        said("It is."),
        user("In Leeds."),
    ]
    episode = log_episode(task(*history, said("Yes."), tools=[TOOL]))
    turn = asyncio.run(episode.make_user(0).next(Transcript("a")))
    assert [*episode.opening, turn.message] == history and episode.tools == [TOOL]
    assert turn.single_turn == [system("Be kind."), user("Is it raining?\n\nIn Leeds."), call(), result]


def test_a_long_conversation_is_cut_at_any_turn_that_fits():
    log = ChatLog("a", chat(*map(str, range(2000))))
    lengths = {len(cut_logs([log], lambda m, _: len(m) < 8, seed)[0].fields["history"]) for seed in range(15)}
    assert lengths == {3, 5, 7}


def test_a_chat_that_ends_before_its_reply_is_kept():
    history = chat("Rain?", "Where?", "Leeds.")
    assert (task(*history).fields["history"], task(*history).fields["logged_reply"]) == (history, None)


def test_each_drop_has_its_own_reason_and_no_refused_history_is_drawn():
    def fits(history, _):
        if history[-1]["content"] == "odd":
            raise Fault("the template wants it even")
        return len(history[0]["content"]) < 9

    rows = [chat("a", "b", "odd", "c"), chat("far too long", "b", "c"), chat("d", "e")]
    assert cut_logs([ChatLog("a", row) for row in rows], fits, 0) == [
        "the template wants it even",
        "too long",
        "no second turn of the user's",
    ]
    log = ChatLog("a", chat("a", "b", "odd", "c", "d", "e", "f"))
    assert {len(cut_logs([log], fits, seed)[0].fields["history"]) for seed in range(15)} == {5, 7}


@pytest.mark.parametrize(
    ("text", "leaning"),
    [
        ("Shorten the second one.", True),
        ("Yes, please.", True),
        ("Make it rhyme.", True),
        ("It must be under $5.", False),
    ],
)
def test_which_turns_lean_on_the_assistant(text, leaning):
    assert leans(task(*chat("Name two gifts.", "A hat. A map.", text, "Fine."))) == leaning


def test_a_leaning_request_is_rewritten_or_dropped():
    leaning = task(*chat("Name 2 gifts for Ada.", "A hat. A map.", "Describe the second one.", "Paper."))

    def outcome(reply):
        model = Scripted(
            lambda messages: reply if "A map." in messages[0]["content"] else pytest.fail("unseen")
        )
        [found] = asyncio.run(stand_alone([leaning], model, 50, 0))
        return found if isinstance(found, str) else found.fields["question"]

    assert outcome("Of 2 gifts for Ada, describe a map.") == "Of 2 gifts for Ada, describe a map."
    assert "loses a number or a name" in outcome("Describe a map.")
    assert "still leans" in outcome("Of 2 gifts for Ada, describe the second one.")
    assert "cut short" in outcome(Reply("Of 2 gifts for Ada,", "length"))


@pytest.mark.parametrize(
    ("reply", "valid"),
    [
        (call(), 1),
        (call("snow"), 0),
        (call(arguments="{}"), 0),
        (call(arguments='{"town": 1, "x": 2}'), 0),
        (said("Wet."), 0),
    ],
)
def test_valid_tool_calls(reply, valid):
    logged = task(*chat("Rain?", "Where?", "Leeds."), call(), tools=[TOOL])
    assert reply_measures(logged, reply)["valid_tool_call_rate"] == valid


def test_a_question_is_needless_where_the_logged_reply_needed_none():
    asks = said("Which town do you mean?")
    for logged, needless in ((said("It is wet."), 1), (asks, 0)):
        assert reply_measures(task(*chat("Rain?", "Hm.", "Now."), logged), asks) == {
            "needless_question_rate": needless
        }


def test_a_judge_that_always_picks_the_first_shows_no_preference():
    logged = task(*chat("Rain?", "Where?", "Leeds.", "Wet."))

    def fair(messages):
        shown = messages[0]["content"]
        return f"VERDICT: {'A' if shown.index('GOOD') < shown.index('POOR') else 'B'}"

    def judged(script, new, old):
        return asyncio.run(preference(Scripted(script), logged, said(new), said(old)))

    assert [judged(fair, "GOOD", "POOR"), judged(fair, "POOR", "GOOD")] == [1, 0]
    assert judged(lambda _: "VERDICT: A", "GOOD", "POOR") == 0.5


@pytest.fixture
def logs(tmp_path):
    rows = [chat(t.shards[0].text, "Tell me more.", t.shards[1].text, "Done.") for t in generate("dev")[:60]]
    rows = [[system(f"Desk {i}."), *row] for i, row in enumerate(rows)]
    rows += [rows[0], rows[1][:3], chat("Hi", "Hello"), chat("word " * 3000, "a", "b", "c")]
    rows.append([user([{"type": "image_url", "image_url": {"url": "a.png"}}]), *rows[2][2:]])
    rows.append(chat("Name two.", "A. B.", "Shorten the second one.", "B"))
    (tmp_path / "logs.jsonl").write_text("".join(json.dumps({"messages": row}) + "\n" for row in rows))
    return tmp_path / "logs.jsonl"


def test_a_dry_run_counts_what_is_kept_and_dropped(logs, tiny, cli):
    plan = cli("run", "logs", f"model={tiny()}", f"data.train={logs}", "chat.context=1024", "--dry-run").out
    for part in (
        "47 kept",
        "(held out): 8 kept",
        "(held out): 6 kept",
        "2 dropped: a duplicate",
        "1 dropped: too long",
        "other than text",
        "1 dropped: no second turn",
    ):
        assert part in plan
    assert "1 of those kept wait for a model to rewrite them" in plan and "warm start" not in plan


def test_a_run_on_logs_lowers_the_held_out_divergence(tiny, tmp_path):
    """The logs differ in the assistant's words alone, which even a random model can learn to pass over."""
    logs, guesses = tmp_path / "logs.jsonl", [task.fields["facts"]["name"] for task in generate("train")[:60]]
    rows = [chat("Name a shop.", f"{guess} {i}", "It sells tea.", "Done.") for i, guess in enumerate(guesses)]
    logs.write_text("".join(json.dumps({"messages": row}) + "\n" for row in rows))
    training = {"conversations": 64, "round": 32, "batch": 4, "learning_rate": 0.01, "max_tokens": 1}
    keys = {"model": str(tiny()), "data.train": str(logs), "data.held_out": 0.25, "chat.context": 1024}
    with Server(lambda _: "VERDICT: TIE") as judge:
        keys |= {"distil": training, "eval.max_tokens": 1, "grading.judge": judge.spec}
        results = fic.run("logs", tmp_path / "run", keys)
        assert fic.run("logs", tmp_path / "run", keys) == results
    assert results.find(stage="trained", metric="divergence_change").high < 0
    assert results.find(stage="trained", metric="preference").value == 0.5
    ids = [
        task["task_id"] for n in ("train", "dev", "test") for task in lines(tmp_path / f"run/tasks/{n}.jsonl")
    ]
    assert len(set(ids)) == len(ids) == 60


def test_sharded_logs_can_be_trained_on(logs, tmp_path, cli):
    outcome = cli("shard", logs, "--out", tmp_path / "cut.jsonl")
    assert "61 kept" in outcome.err and "1 dropped: leans on the assistant's words" in outcome.err
    plan = cli("run", "logs", "model=tiny", f"data.train={tmp_path / 'cut.jsonl'}", "--dry-run").out
    assert "47 kept (47 logs)" in plan


def test_a_conversation_in_two_files_is_not_both_trained_on_and_held_out(tmp_path):
    def rows(numbers, *more):
        chats = (chat(f"Name shop {i}.", "Ash.", "It sells tea.", "Done.", *more) for i in numbers)
        return "".join(json.dumps({"messages": messages}) + "\n" for messages in chats)

    files = [tmp_path / "monday.jsonl", tmp_path / "tuesday.jsonl"]
    files[0].write_text(rows(range(8)))
    files[1].write_text(rows(range(4, 12), "And cake.", "Noted."))
    keys = {"model": "tiny", "data.train": list(map(str, files)), "data.held_out": 0.5, "chat.context": 1024}
    keys |= {
        "distil": {"conversations": 2, "batch": 2, "max_tokens": 1},
        "eval.max_tokens": 1,
        "data.dev": None,
    }
    assert "6 items × 1 × multi_turn;" in fic.dry_run("logs", None, keys)
    fic.run("logs", tmp_path / "run", keys)
    train, test = (lines(tmp_path / f"run/tasks/{name}.jsonl") for name in ("train", "test"))
    openings = [record["history"][0]["content"] for record in train + test]
    assert sorted(openings) == sorted(f"Name shop {i}." for i in range(12))
    assert [len({record["task_id"] for record in part}) for part in (train, test)] == [6, 6]


def test_a_strict_template_gets_neighbours_joined_and_its_refusal_is_the_reason(tiny, tmp_path):
    folder = shutil.copytree(tiny(), tmp_path / "model")
    (folder / "chat_template.jinja").write_text(data("templates/gemma3.jinja").read_text())
    rows = [[user("Hi."), *chat(f"Shop {i}?", "Ash."), said("Or Elm."), user("Tea.")] for i in range(4)]
    assert "Hi.\n\nShop 0?" in (made := renderer(folder)).tokenizer.decode(made.prompt(rows[0]))
    rows.append([said("Welcome."), *chat("Shop?", "Ash.", "Tea.")])
    (tmp_path / "logs.jsonl").write_text("".join(json.dumps({"messages": row}) + "\n" for row in rows))
    keys = {"model": str(folder), "data.train": str(tmp_path / "logs.jsonl"), "chat.context": 1024}
    plan = fic.dry_run("logs", None, keys | {"distil.max_tokens": 8})
    assert "1 dropped: the chat template refuses this conversation: Conversation roles must" in plan
    assert plan.count("dropped") == 1


def test_no_question_is_needless_without_a_logged_reply():
    assert reply_measures(task(*chat("Rain?", "Hm.", "Now.")), said("Which town do you mean?")) == {}
