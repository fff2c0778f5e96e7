import json
import random

import pytest

from fic.core.records import ChatLog
from fic.data.readers.messages import without_reasoning
from fic.data.sharders.logs import cut_logs
from tests.data.support import case, kept_and_dropped, loaded, refusal, saved

FUNCTION = {"name": "weather", "parameters": {"type": "object"}}
CALL = {"name": "weather", "arguments": '{"town": "Oslo"}'}
MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Rain?\nIn Oslo."},
    {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"id": "call00001", "type": "function", "function": CALL}],
    },
    {"role": "tool", "content": '{"mm": 3}', "tool_call_id": "call00001"},
    {"role": "assistant", "content": "Yes."},
]
TOOLS = [{"type": "function", "function": FUNCTION}]
COMPLETION = {"choices": [{"index": 0, "message": {"role": "assistant", "content": "Yes."}}]}
USE = {"type": "tool_use", "id": "call00001", "name": "weather", "input": {"town": "Oslo"}}
RESULT = {
    "type": "tool_result",
    "tool_use_id": "call00001",
    "content": [{"type": "text", "text": '{"mm": 3}'}],
}
SAID = {"type": "output_text", "text": "Yes.", "annotations": []}
LANGCHAIN = {"type": "tool_call", "id": "call00001", "name": "weather", "args": {"town": "Oslo"}}


def told(log):
    """Each message as its role, its text and its calls."""
    return [
        (m["role"], m["content"], *(tuple(call["function"].values()) for call in m.get("tool_calls", [])))
        for m in log.messages
    ]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": MESSAGES, "tools": TOOLS},
        {"messages": json.dumps(MESSAGES), "tools": json.dumps(TOOLS)},
        {
            "functions": [FUNCTION],
            "messages": [
                {"role": "developer", "content": "Be brief."},
                {"role": "user", "content": [{"type": "text", "text": t} for t in ("Rain?", "In Oslo.")]},
                {"role": "assistant", "content": None, "function_call": CALL},
                {"role": "function", "content": {"mm": 3}},
                {"role": "Assistant", "content": "Yes.", "tool_calls": None, "weight": 1},
            ],
        },
        {
            "_id": {"$oid": "5f"},
            "System": "Be brief.",
            "Functions": [FUNCTION],
            "Messages": [
                {"Role": "user", "Content": "Rain?\nIn Oslo."},
                {"role": "assistant", "content": "", "toolCalls": [CALL]},
                {"role": "tool", "content": '{"mm": 3}', "toolCallId": "call00001"},
                {"role": "assistant", "content": "Yes.", "_content": "a draft"},
            ],
        },
        {
            "system": "Be brief.",
            "tools": json.dumps([FUNCTION]),
            "conversations": [
                {"from": "human", "value": "Rain?\nIn Oslo."},
                {"from": "function_call", "value": '{"name": "weather", "arguments": {"town": "Oslo"}}'},
                {"from": "observation", "value": '{"mm": 3}'},
                {"from": "gpt", "value": "Yes."},
            ],
        },
        {"messages": list(map(json.dumps, MESSAGES)), "tools": list(map(json.dumps, TOOLS))},
        {"conversation": MESSAGES, "tools": TOOLS, "functions": "null", "turn": 1},
        {"messages": MESSAGES[:-1], "response": COMPLETION, "model_parameters": {"tools": TOOLS}},
        {"request": {"messages": MESSAGES[:-1], "tools": TOOLS}, "response": {"body": COMPLETION}},
        {"custom_id": "r1", "body": {"system": "Be brief.", "messages": MESSAGES, "tools": TOOLS}},
        {
            "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
            "tools": [{"name": "weather", "input_schema": {"type": "object"}}],
            "messages": [
                {"role": "user", "content": "Rain?\nIn Oslo."},
                {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, USE]},
                {"role": "user", "content": [RESULT]},
            ],
            "response": {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "text", "text": "Yes."}],
            },
        },
        {
            "instructions": "Be brief.",
            "tools": [{"type": "function", **FUNCTION}],
            "input": [
                {"role": "user", "content": [{"type": "input_text", "text": "Rain?\nIn Oslo."}]},
                {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm, let me see."}]},
                {"type": "function_call", "id": "fc_9", "call_id": "call00001", **CALL},
                {"type": "function_call_output", "call_id": "call00001", "output": '{"mm": 3}'},
            ],
            "output": [{"type": "message", "role": "assistant", "content": [SAID]}],
        },
        {
            "tools": TOOLS,
            "messages": [
                {"type": "system", "content": [{"type": "text", "value": "Be brief."}]},
                {"type": "human", "content": ["Rain?", "In Oslo."]},
                {"type": "ai", "content": [USE], "tool_calls": [LANGCHAIN]},
                {"type": "tool", "content": '{"mm": 3}', "tool_call_id": "call00001"},
                {"type": "ai", "content": None, "refusal": "Yes.", "reasoning_content": "It is wet there."},
            ],
        },
    ],
)
def test_every_form_gives_the_openai_shape(tmp_path, record):
    assert loaded(saved(tmp_path, [record])) == [ChatLog("0", MESSAGES, TOOLS)]


def test_a_replys_text_and_calls_are_one_message_and_results_follow_in_order(tmp_path):
    turns = [("human", "Both?"), ("gpt", "Looking."), *[("function_call", json.dumps(CALL))] * 2]
    turns += [("observation", "1"), ("observation", "2")]
    [log] = loaded(
        saved(tmp_path, [{"conversations": [{"from": who, "value": text} for who, text in turns]}])
    )
    _, reply, *results = log.messages
    assert reply["content"] == "Looking."
    assert [call["id"] for call in reply["tool_calls"]] == ["call00001", "call00002"]
    assert [result["tool_call_id"] for result in results] == ["call00001", "call00002"]


@pytest.mark.parametrize(
    "record",
    [
        {
            "messages": [
                {"role": "user", "content": [{"type": "text", "text": "This?"}, {"type": "image_url"}]}
            ]
        },
        {"messages": [{"role": "user", "content": "This?", "images": ["a.png"]}]},
        {"messages": [*MESSAGES[:3], {"role": "tool", "content": [{"type": "image", "data": "AA"}]}]},
        {"image": "a.png", "conversations": [{"from": "human", "value": "<image> This?"}]},
    ],
)
def test_a_conversation_with_an_image_is_marked_and_the_rest_are_read(tmp_path, record):
    marked, other = loaded(saved(tmp_path, [record, {"messages": MESSAGES, "images": []}]))
    assert "such as an image" in marked.unusable
    assert other == ChatLog("1", MESSAGES)


def test_ids_are_made_unique_and_limit_counts_conversations(tmp_path):
    path = saved(tmp_path, [{"id": name, "messages": MESSAGES} for name in ("a", "a", None, "b")])
    assert [log.log_id for log in loaded(path, limit=3)] == ["a", "a#1", "2"]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"messages": [{"speaker": "A", "said": "x"}]}, "not understood: it has 'speaker', 'said'"),
        ({"messages": [{"role": "user", "parts": [{"text": "x"}]}]}, "'parts' is not understood"),
        ({"instruction": "q", "history": ["a", "b"]}, "'history' is not understood"),
        ({"question": "q"}, "chat logs or tasks"),
        ({"messages": ["hi"]}, "not a list of objects"),
        ({"messages": [{"role": "asistant", "content": "x"}]}, "Did you mean 'assistant'?"),
        ({"messages": [{"role": "assistant", "text": "x"}]}, "message 1 has no text"),
        ({"messages": [{"role": "assistant", "tool_calls": [{"id": "1"}]}]}, "a tool call has no name"),
        ({"messages": [{"role": "assistant", "tool_calls": [{"name": " "}]}]}, "a tool call has no name"),
        ({"conversations": [{"from": "function_call", "value": '{"name": '}]}, "not valid JSON"),
    ],
)
def test_a_bad_log_is_refused_with_its_line(tmp_path, record, message):
    said = refusal(saved(tmp_path, [{"messages": MESSAGES}, record]))
    assert "line 2" in said
    assert message in said


def test_a_providers_own_tools_and_a_result_beside_text(tmp_path):
    hits = [{"type": "web_search_result", "title": "Tides", "text": "High at 6."}]
    messages = [
        {"role": "user", "content": [{"type": "document", "source": {"type": "text", "data": "A chart."}}]},
        {
            "role": "assistant",
            "content": [
                {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"q": "tide"}},
                {"type": "web_search_tool_result", "tool_use_id": "s1", "content": hits},
                {"type": "text", "text": "It is high "},
                {"type": "text", "text": "at 6.", "citations": [{"url": "u"}]},
                USE,
            ],
        },
        {"role": "user", "content": [RESULT, {"type": "text", "text": "And low?"}]},
        {"type": "mcp_list_tools", "tools": [{"name": "low", "input_schema": {}}]},
        {"type": "mcp_call", "id": "m1", "name": "low", "arguments": "{}", "output": "12"},
        {"type": "custom_tool_call", "call_id": "c", "name": "shell", "input": "date"},
        {"type": "custom_tool_call_output", "call_id": "c", "output": "Monday"},
        {"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "moon"}},
    ]
    tools = [{"type": "mcp", "authorization": "SECRET"}]
    [log] = loaded(saved(tmp_path, [{"messages": messages, "tools": tools}]))
    assert told(log) == [
        ("user", "A chart."),
        ("assistant", "", ("web_search", '{"q": "tide"}')),
        ("tool", json.dumps(hits)),
        ("assistant", "It is high at 6.", ("weather", '{"town": "Oslo"}')),
        ("tool", '{"mm": 3}'),
        ("user", "And low?"),
        ("assistant", "", ("low", "{}")),
        ("tool", "12"),
        ("assistant", "", ("shell", '{"input": "date"}')),
        ("tool", "Monday"),
        ("assistant", "", ("web_search", '{"action": {"query": "moon"}}')),
        ("tool", "completed"),
    ]
    assert [tool["function"]["name"] for tool in log.tools] == ["mcp", "low"] and "SECRET" not in repr(log)


def test_responses_are_chained_by_their_ids_in_any_order(tmp_path):
    def request(name, before, text):
        output = [{"type": "message", "role": "assistant", "content": [SAID]}]
        return {"input": text, "previous_response_id": before, "response": {"id": name, "output": output}}

    records = [request("b", "a", "Sure?"), request("a", None, "Rain?"), request("d", "c", "Snow?")]
    whole, beginning, orphan = loaded(saved(tmp_path, records))
    assert [text for _, text in told(whole)] == ["Rain?", "Yes.", "Sure?", "Yes."]
    assert beginning.unusable == "a duplicate" and "not in the file" in orphan.unusable


@pytest.mark.parametrize("options", [{}, {"question": "instruction", "answer": "output"}])
def test_alpaca_with_a_history_in_any_record_is_chats(tmp_path, options):
    first = {"instruction": "Count.", "input": "", "output": "1", "history": []}
    second = {
        "instruction": "Sort.",
        "input": "b a",
        "output": "a b",
        "system": "S",
        "history": [["Hi", "Yes?"]],
    }
    short, long = loaded(saved(tmp_path, [first, second]), **options)
    assert told(short) == [("user", "Count."), ("assistant", "1")]
    assert [text for _, text in told(long)] == ["S", "Hi", "Yes?", "Sort.\n\nb a", "a b"]


def test_two_system_prompts_are_both_kept(tmp_path):
    [log] = loaded(saved(tmp_path, [{"system": "Be kind.", "messages": MESSAGES}]))
    assert told(log)[0] == ("system", "Be kind.\n\nBe brief.")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("\n<think>\nRun `x`.\n</think>\n\nNo.", "No."),
        ("Hm, so.\n</think>\n\nNo.", "No."),
        ("<think>It was cut sh", ""),
        ("<thinking>a</thinking>One. <thinking>b</thinking> Two.", "One. Two."),
        ("[THINK]a[/THINK]No.", "No."),
        *[
            (text, text)
            for text in (
                " Put it in <think> and </think> tags.",
                "Use `</think>`.",
                "```\n<think>a</think>\n```",
            )
        ],
    ],
)
def test_reasoning_goes_and_talk_of_it_stays(text, kept):
    assert without_reasoning(text) == kept


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"messages": []}, "has no messages"),
        ({"messages": [{"role": "user", "content": [{"type": "poll", "text": "x"}]}]}, "the type 'poll'"),
        ({"messages": [{"role": "user", "content": [{"toolUse": {"a": 1}}]}]}, "'tool_use' in a part"),
        ({"messages": [{"type": "item_reference", "id": "a"}]}, "the type 'item_reference'"),
        ({"messages": [{"role": "user", "content": "", "body": "x"}]}, "'body' in a message"),
        ({"messages": [{"role": "ai", "content": "x", "toolInvocations": [{"a": 1}]}]}, "'tool_invocations'"),
        ({"messages": [{"role": "ai", "tool_calls": [{"name": "f", "with": {"a": 1}}]}]}, "'with' in a tool"),
        ({"messages": MESSAGES, "documents": [{"text": "The sea is calm."}]}, "'documents'"),
    ],
)
def test_what_is_not_understood_drops_its_chat_by_name(tmp_path, record, reason):
    dropped, other = loaded(saved(tmp_path, [record, {"messages": MESSAGES}]))
    assert reason in dropped.unusable and other == ChatLog("1", MESSAGES)


def test_text_that_is_passed_over_is_named_once(tmp_path, warned):
    record = {"messages": MESSAGES, "model": "m-1", "prompt": "Rain?\nIn Oslo.", "review": "It was too curt."}
    assert not any(log.unusable for log in loaded(saved(tmp_path, [record] * 2)))
    [warning] = warned
    assert "line 1: 'review' is not understood" in warning


@pytest.mark.parametrize(
    ("record", "key"),
    [
        ({"title": "Rain", "contents": [{"role": "user", "parts": [{"text": "Rain?"}]}]}, "contents"),
        ({"title": "Rain", "mapping": {"a": {"message": {"author": {"role": "user"}}}}}, "mapping"),
        ({"turns": ["Rain?", "Where?"]}, "turns"),
        ({"text": "\n\nHuman: Rain?\n\nAssistant: Yes."}, "text"),
        ({"chat_id": 1, "role": "user", "content": "Rain?"}, "role"),
    ],
)
def test_an_unknown_layout_is_named_and_gets_no_hint_that_would_misread_it(tmp_path, record, key):
    said = refusal(saved(tmp_path, [record]))
    assert f"'{key}' is not understood" in said and "`question`" not in said


def test_the_hint_for_messages_under_another_key_reads_them_whole(tmp_path):
    path = saved(tmp_path, [{"dialog": MESSAGES}])
    assert "'dialog' is not a key that fic knows" in refusal(path)
    assert loaded(path, question="dialog") == [ChatLog("0", MESSAGES)]


def test_random_chats_read_alike_in_three_layouts(tmp_path):
    draw = random.Random(0)
    for _ in range(20):
        chat, blocks, items = [], [], []
        for turn in range(draw.randint(1, 4)):
            asked, text = {"role": "user", "content": f"Ask {turn}"}, draw.choice(["", "Looking."])
            ids = [f"c{turn}{n}" for n in range(draw.randint(not text, 3))]
            calls = [{"id": i, "type": "function", "function": CALL} for i in ids]
            chat += [asked, {"role": "assistant", "content": text} | ({"tool_calls": calls} if ids else {})]
            parts = [{"type": "text", "text": text}] * bool(text) + [USE | {"id": i} for i in ids]
            blocks += [asked, {"role": "assistant", "content": parts}]
            items += [asked, *[{"role": "assistant", "content": text}] * bool(text)]
            items += [{"type": "function_call", "call_id": i, **CALL} for i in ids]
            draw.shuffle(ids)
            chat += [{"role": "tool", "content": i, "tool_call_id": i} for i in ids]
            results = [{"type": "tool_result", "tool_use_id": i, "content": i} for i in ids]
            blocks += [{"role": "user", "content": results}] * bool(ids)
            items += [{"type": "function_call_output", "call_id": i, "output": i} for i in ids]
        logs = loaded(saved(tmp_path, [{"messages": chat}, {"messages": blocks}, {"input": items}]))
        assert [log.messages for log in logs] == [chat] * 3


@pytest.mark.parametrize(
    ("name", "count", "roles", "tools", "holds"),
    [
        ("anthropic-tool-use.jsonl", 3, "suataua", 1, '"town": "Ghent"'),
        ("responses-items.jsonl", 3, "uataua", 0, "Room 12"),
        ("parts-with-value.jsonl", 3, "uaua", 0, "'content': 'For 3 nights.'"),
        ("langchain-args.jsonl", 3, "uataua", 0, '"town": "Ghent"'),
        ("openai-refusal.jsonl", 3, "uaua", 0, "cannot skip"),
        ("reasoning-in-history.jsonl", 2, "uaua", 0, "'content': 'For how long?'"),
        ("tools-null-string.jsonl", 3, "uaua", 0, "Ghent"),
        ("json-type.parquet", 2, "uataua", 1, "'town': {'type': 'string'}"),
        ("conversation-singular.jsonl", 3, "uaua", 0, "For how long?"),
        ("litellm-payload.jsonl", 3, "uaua", 0, "Ghent is free"),
        ("alpaca-history.jsonl", 3, "suaua", 0, "Book rooms."),
        ("two-user-turns.jsonl", 4, "uuaua", 0, "Hello."),
    ],
)
def test_the_shared_cases(name, count, roles, tools, holds, warned):
    tasks, dropped = kept_and_dropped(cut_logs(loaded(case(f"logs/{name}")), None, 0))
    assert len(tasks) == count and set(dropped) <= {"a duplicate"} and not warned
    for task in tasks:
        messages = [*task.fields["history"], task.fields["logged_reply"]]
        assert "".join(message["role"][0] for message in messages) == roles
        assert len(task.fields["tools"]) == tools and "PRIVATE" not in repr(task)
    assert holds in repr(tasks[0])
