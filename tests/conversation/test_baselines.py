"""The remedies that need no training: what the model reads, and what is counted."""

import asyncio
import json
from dataclasses import asdict, replace

import pytest

from fic.conversation.baselines import with_baseline
from fic.conversation.grading import task_grader
from fic.conversation.loop import each, play
from fic.conversation.rewriting import rewrite
from fic.conversation.simulated import simulated_user
from fic.conversation.views import episode
from fic.core.records import Reply, Sampling, system, user
from tests.conversation.test_roles import PENS, TEXTS, always, last_first, move
from tests.support import Scripted

ANSWER = "The answer is 1180."
OPENING = PENS.opening()


def run(name, model, brief=PENS, simulated=None, labeller=None):
    sharded = episode(brief, "sharded", task_grader(brief, labeller), simulated and simulated_user(simulated))
    return asyncio.run(play(*with_baseline(name, model, sharded, brief), Sampling(), 0))


def rewriter(rewritten):
    return Scripted(lambda messages: ANSWER if messages[0]["role"] == "system" else rewritten)


@pytest.mark.parametrize("brief", [PENS, replace(PENS, system="")])
def test_wait_adds_to_the_one_system_prompt(brief):
    model = always(ANSWER)
    run("wait", model, brief)
    first, second = model.calls[0]
    assert (first["role"], second) == ("system", user(TEXTS[0]))
    assert "do not guess" in first["content"]
    assert all(message["content"] in first["content"] for message in brief.opening())


def test_user_turns_hides_the_assistants_words_from_it_but_not_from_the_transcript():
    model = always(ANSWER)
    transcript = run("user_turns", model)
    assert model.calls == [[*OPENING, user("\n\n".join(TEXTS[:n]))] for n in (1, 2, 3, 4)]
    assert [message["content"] for message in transcript.messages()[1:4]] == [TEXTS[0], ANSWER, TEXTS[1]]


def test_rewrite_answers_one_request_and_counts_both_calls():
    model = rewriter("All in one.")
    replies = [exchange.reply for exchange in run("rewrite", model).exchanges]
    assert len(model.calls) == 1 + 3 * 2  # a first turn is one request already
    assert model.calls[-1] == [*OPENING, user("All in one.")]
    assert all(text in model.calls[-2][0]["content"] for text in TEXTS)
    assert ANSWER not in str(model.calls)
    read = sum(len(message["content"].split()) for call in model.calls for message in call)
    assert sum(reply.prompt_tokens for reply in replies) == read
    assert [reply.reply_tokens for reply in replies] == [4, 7, 7, 7]


@pytest.mark.parametrize("failed", [Reply(" "), Reply("All in", "length"), Reply("", "overflow")])
def test_a_failed_rewriting_gives_way_to_the_users_own_words(failed):
    model = rewriter(failed)
    assert run("rewrite", model).error is None
    assert model.calls[-1] == [*OPENING, user("\n\n".join(TEXTS))]


@pytest.mark.parametrize(
    ("simulated", "early"), [(None, 3), (Scripted(last_first), 3), (always(move(None, "hm")), 6)]
)
def test_go_on_calls_the_model_and_the_labeller_once(simulated, early):
    model, labeller = always(ANSWER), always("VERDICT: answer_attempt")
    transcript = run("go_on", model, simulated=simulated, labeller=labeller)
    *waited, last = transcript.exchanges
    assert [(e.reply, e.verdict.label) for e in waited] == [(Reply("Go on."), "discussion")] * early
    assert (last.verdict.score, len(labeller.calls)) == (1, 1)
    assert model.calls == [transcript.messages()[:-1]]
    assert json.loads(json.dumps(asdict(waited[0])))["turn"]["message"] == user(TEXTS[0])


def test_go_on_keeps_no_state_between_conversations():
    class Slow:
        async def reply(self, messages, sampling, seed, tools=()):
            await asyncio.sleep(0)
            return Reply(move(None, "hm") if seed % 2 else last_first(messages))

    sharded = episode(PENS, "sharded", simulated=simulated_user(Slow()))
    wrapped = with_baseline("go_on", always(ANSWER), sharded, PENS)
    transcripts = asyncio.run(each(lambda seed: play(*wrapped, Sampling(), seed), range(20)))
    assert len({len(transcript.exchanges) for transcript in transcripts}) > 1
    for transcript in transcripts:
        *early, last = (exchange.reply.text for exchange in transcript.exchanges)
        assert (set(early), last) == ({"Go on."}, ANSWER)


@pytest.mark.parametrize("with_replies", [True, False])
def test_rewriting_shows_the_assistants_words_only_on_request(with_replies):
    messages = [
        system("A private rule."),
        user("Two {titles}, please."),
        {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "search"}}]},
        {"role": "tool", "content": "A search result."},
        Reply("1. Dawn 2. A Long Dusk").message(),
        user("Shorten the second one."),
    ]
    model = always("<user>\nShorten it.\n</user>\n")
    assert asyncio.run(rewrite(model, messages, Sampling(), 0, with_replies)).text == "Shorten it."
    [[request]] = model.calls
    shown = [
        text in request["content"] for text in ("{titles}", "Shorten the", "Long Dusk", "private", "search")
    ]
    assert shown == [True, True, with_replies, False, False]
