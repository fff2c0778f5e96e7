import json

import pytest

from fic.core.records import ChatLog
from tests.data.support import loaded, refusal, saved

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
        ({"messages": []}, "has no messages"),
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
