"""Model-written files in the shapes that tools export, each with what a reader would find in it."""

import pytest
from openpyxl import Workbook

from fic.core.errors import FicError
from tests.data.support import loaded, saved

ASKED, SAID, AGAIN = (
    {"role": "user", "content": "Rain?"},
    {"role": "assistant", "content": "Where?"},
    {"role": "user", "content": "Oslo."},
)
CHAT = [ASKED, SAID, AGAIN]
BRIEF = {"role": "system", "content": "Be brief."}


def shared(*speakers):
    return [{"from": who, "value": turn["content"]} for who, turn in zip(speakers, CHAT, strict=True)]


@pytest.mark.parametrize(
    ("record", "messages"),
    [
        ({"messages": [ASKED, SAID | {"refusal": None, "annotations": [], "audio": None}, AGAIN]}, CHAT),
        ({"messages": [ASKED, SAID | {"reasoning_content": "I need a town."}, AGAIN]}, CHAT),
        ({"messages": [ASKED, SAID | {"provider_specific_fields": {"refusal": None}}, AGAIN]}, CHAT),
        ({"custom_id": "a", "method": "POST", "body": {"model": "m", "messages": CHAT}}, CHAT),
        ({"system": [{"type": "text", "text": "Be brief."}], "messages": CHAT}, [BRIEF, *CHAT]),
        ({"instructions": "Be brief.", "input": CHAT, "tools": []}, [BRIEF, *CHAT]),
        ({"input": [ASKED], "output": [{"type": "reasoning", "summary": []}, SAID]}, CHAT[:2]),
        ({"prompt": "Rain?", "chosen": CHAT, "rejected": CHAT, "messages": CHAT}, CHAT),
        ({"conversations": shared("human", "gpt", "human"), "system": "Be brief."}, [BRIEF, *CHAT]),
        ({"conversations": shared("Human", "bot", "Human")}, CHAT),
        ({"instruction": "Oslo.", "input": "", "output": "", "history": [["Rain?", "Where?"]]}, CHAT),
        ({"messages": [ASKED], "response": {"type": "message", **SAID, "stop_reason": "end_turn"}}, CHAT[:2]),
        ({"messages": [ASKED, SAID | {"content": "<think>\n\n</think>\n\nWhere?"}, AGAIN]}, CHAT),
    ],
)
def test_a_chat_is_read_whole(tmp_path, record, messages):
    [log] = loaded(saved(tmp_path, [record]))
    assert log.messages == messages


def test_a_key_of_another_layout_is_named(tmp_path):
    turns = [{"from": turn["role"], "text": turn["content"]} for turn in CHAT]
    with pytest.raises(FicError, match="'text' is not understood"):
        loaded(saved(tmp_path, [{"conversations": turns}]))


def test_a_failed_result_keeps_its_text_and_its_call(tmp_path):
    call = {"type": "tool_use", "id": "t1", "name": "weather", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "t1", "is_error": True, "content": "No town."}
    turns = [ASKED, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    [log] = loaded(saved(tmp_path, [{"messages": turns}]))
    assert log.messages[1]["tool_calls"][0]["function"] == {"name": "weather", "arguments": "{}"}
    assert log.messages[2] == {"role": "tool", "content": "No town.", "tool_call_id": "t1"}


@pytest.mark.parametrize(
    ("name", "text", "family", "answers"),
    [
        ("a.csv", 'Question,Answer\r\nHow much?,"$1,200.50"\r\nShare?,15%\r\n', "math", ["$1,200.50", "15%"]),
        ("a.csv", "sep=;\nquestion;answer\nHow many?;5\nAnd now?;6\n", "math", ["5", "6"]),
        ("a.csv", ",question,answer\n0,Is it?,TRUE\n1,And now?,FALSE\n", "exact", ["TRUE", "FALSE"]),
        ("a.csv", "question,answer\nWhen?,2024-03-01\nAnd?,1/2/2024\n", "exact", ["2024-03-01", "1/2/2024"]),
        ("a.csv", "question,answer\nWhen?,3:30 pm\nAnd?,4:15\n", "exact", ["3:30 pm", "4:15"]),
        ("a.csv", "question,answer\nWho?,3 Doors Down\nAnd?,50 Cent\n", "exact", ["3 Doors Down", "50 Cent"]),
        ("a.yaml", "- {question: a, answer: 12:30}\n- {question: b, answer: NO}", "exact", ["12:30", "NO"]),
        ("a.yaml", "- question: a\n  answer: 1.10\n- question: b\n  answer: 0x1F", "exact", ["1.10", "0x1F"]),
        ("a.yaml", "- question: a\n  answer: None\n- question: b\n  answer: Mild", "exact", ["None", "Mild"]),
    ],
)
def test_an_answer_column_keeps_its_text(tmp_path, name, text, family, answers):
    tasks = loaded(saved(tmp_path, text, name))
    assert [(task.family, task.fields["answer"]) for task in tasks] == [(family, each) for each in answers]


def test_a_sheets_money_and_percentages_are_math(tmp_path):
    book = Workbook()
    book.active.append(["Question", "Answer"])
    for value, form in ((1200.5, '"$"#,##0.00'), (0.15, "0%"), (0.1 + 0.2, "General")):
        book.active.append(["How much?", value])
        book.active.cell(book.active.max_row, 2).number_format = form
    book.save(tmp_path / "a.xlsx")
    answers = [(task.family, task.fields["answer"]) for task in loaded(tmp_path / "a.xlsx")]
    assert answers == [("math", "1200.5"), ("math", "15%"), ("math", "0.3")]
