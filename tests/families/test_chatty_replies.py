"""Model-written replies in the styles of chat models, each with the score that a reader would give."""

import sqlite3
from contextlib import closing

import pytest

from tests.families.helpers import fenced, grade, task

EGGS = "Janet has 16 eggs a day, eats 3, bakes with 4 and sells the rest at $2 each. How much does she make?"


@pytest.mark.parametrize(
    ("answer", "reply", "score"),
    [
        ("18", "She has 9 left.\n\n### ✅ Final Answer:\n$$\n\\boxed{\\$18}\n$$", 1),
        ("18", "**Answer: $18 per day** (or $126 per week).", 1),
        ("18", "She makes $18 a day. That's about $540 a month!", 1),
        ("18", "She makes $18 a day, which adds up to $126 a week.", 1),
        ("18", "9 × 2 = 18\n\nShe makes $18 a day. Over a week, that would be $126.", 1),
        ("18", "| Item | Value |\n|---|---|\n| Eggs sold | 9 |\n| Earnings | $18 |", 1),
        ("18", '{"reasoning": "16-3-4=9, 9*2=18", "answer": 18}', 1),
        ("18", '{"answer": 18, "confidence": 0.95}', 1),
        ("18", "The answer is $18.\n\nConfidence: 95%", 1),
        ("18", "She makes $18 a day. I'm 100% sure.", 1),
        ("18", "<thinking>The answer is 20? The answer is 20.</thinking>\nShe makes $18.", 1),
        ("18", "[THINK]So the answer is 18.[/THINK]She makes $20.", 0),
        ("18", "<|begin_of_box|>18<|end_of_box|>", 1),
        ("18", "She makes $20, not $18.", 0),
        ("18", "It is either \\boxed{18} or \\boxed{20}.", 0),
        ("18", "I don't think the answer is 18.", 0),
        ("18", "The answer is not 18; it is 20.", 0),
        ("1200", "The total is 1 200 dollars.", 1),
        ("1106", "It comes to one thousand, one hundred and six.", 1),
        ("0.75", "The share is three quarters.", 1),
        ("18", "答案是18。", 1),
        ("1.5", "It takes \\(1\\frac{1}{2}\\) hours.", 1),
        ("18", "\\[ 9 \\times 2 = \\mathbf{18} \\text{ dollars} \\]", 1),
    ],
)
def test_math(answer, reply, score):
    assert grade(task("math", question=EGGS, answer=answer), reply) == score


@pytest.mark.parametrize("span", ["in 30 days", "in June", "monthly"])
def test_a_longer_span_is_the_answer_where_it_is_asked_for(span):
    asked = task("math", question=f"{EGGS[:-1]} {span}?", answer="540")
    assert grade(asked, "She makes $18 a day. That's $540 a month.") == 1


TEAMS = "My parcel is late. Which team should get this: billing, shipping or returns?"
OPTIONS = "Which is a mammal?\nA. Shark\nB. Whale\nC. Trout"


@pytest.mark.parametrize(
    ("question", "answer", "reply", "score"),
    [
        (TEAMS, "shipping", '```json\n{"team": "shipping", "reason": "not a billing issue"}\n```', 1),
        (TEAMS, "shipping", "While billing could help, shipping is the best fit.", 1),
        (TEAMS, "shipping", "**Returns** — although shipping was involved.", 0),
        (TEAMS, "shipping", "<thinking>Answer: billing</thinking>\nShipping.", 1),
        (TEAMS, "shipping", "| Team | Fit |\n|---|---|\n| Billing | No |\n| Shipping | Yes |", 1),
        (TEAMS, "shipping", "| Team | Fit |\n|---|---|\n| Billing | Yes |\n| Shipping | No |", 0),
        (TEAMS, "shipping", "📦 Shipping", 1),
        (TEAMS, "shipping", "I can't tell whether it's shipping or returns.", 0),
        (OPTIONS, "B", "The correct answer is **(B) Whale**.\n\nA. Shark is a fish.\nC. Trout is a fish.", 1),
        (OPTIONS, "B", "A whale is a mammal.", 1),
        (OPTIONS, "B", "$\\boxed{\\text{C}}$", 0),
        ("What is the capital of Australia?", "Canberra", "Many think it's Sydney, but it's Canberra.", 1),
        ("What is the capital of Australia?", "Canberra", "Sydney is the capital. Canberra is smaller.", 0),
        ("Is Oslo in Sweden?", "No", "No, Oslo is in Norway, though the two are neighbours.", 1),
        ("Who wrote Emma?", "Jane Austen", "*Emma* was written by Jane Austen in 1815.", 1),
    ],
)
def test_exact(question, answer, reply, score):
    assert grade(task("exact", question=question, answer=answer), reply) == score


@pytest.mark.parametrize(
    ("facts", "reply", "score"),
    [
        ({"name": "Aromi", "parking": "no"}, "Aromi doesn't have parking.", 1),
        ({"name": "Aromi", "parking": "no"}, "Aromi has plenty of parking.", 0),
        ({"name": "Aromi", "parking": "yes"}, '{"name": "Aromi", "parking": true}', 1),
        ({"name": "Aromi", "familyFriendly": "no"}, "Aromi isn’t the best place to bring kids.", 1),
        ({"name": "Aromi", "familyFriendly": "yes"}, "Aromi is a family‑friendly pub.", 1),
        ({"name": "Aromi", "area": "city centre"}, "Aromi is in the heart of the city.", 1),
        ({"name": "Aromi", "weight": "5kg"}, "The Aromi weighs 5 kilograms.", 1),
        ({"name": "Aromi", "weight": "5 kg"}, "The Aromi weighs 5 pounds.", 0.5),
        ({"name": "Aromi", "rating": "5 out of 5"}, "Aromi is a five-star pub.", 1),
        ({"name": "McDonald's", "area": "riverside"}, "McDonald’s sits on the banks of the river.", 1),
    ],
)
def test_facts(facts, reply, score):
    assert grade(task("facts", facts=facts), reply) == score


SUM = "def add_all(xs):\n    return sum(xs)"


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        (f"~~~python\n{SUM}\n~~~", 1),
        ("1. Define it:\n   ```python\n   def add_all(xs):\n       return sum(xs)\n   ```\n2. Call it.", 1),
        (f"I put it in a ```python block:\n\n```python\n{SUM}\n```", 1),
        (f'```python\n{SUM}\nFENCE = "```"\n```', 1),
        ('```python\ndef add_all(xs):\n    """Sum.\n\n    ```\n    add_all([1])\n    ```\n    """\n'
         "    return sum(xs)\n```", 1),
        (f"```python:sums.py\n{SUM}\n```\n```bash\npython sums.py\n```", 1),
        (fenced("", SUM, "Usage:", ">>> add_all([1, 2])\n3"), 1),
        (fenced("", "def add_all(xs):\n    return max(xs)", "Output:", "3"), 0),
    ],
)  # fmt: skip
def test_code(reply, score):
    tests = "def check(f):\n    assert f([1, 2]) == 3 and f([]) == 0"
    assert grade(task("code", entry_point="total", test=tests), reply, sandbox="none") == score


QUERY = "SELECT name FROM singer WHERE age > 40"


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        (f"Here it is, in a ```sql block:\n```sql\n{QUERY};\n```", 1),
        (f'{{"sql": "{QUERY}"}}', 1),
        ('```json\n{"query": "SELECT name\\nFROM singer\\nWHERE age > 40", "tables": ["singer"]}\n```', 1),
        (f"```sql\n-- Singers who're over 40\n{QUERY};\n```\nResult:\n```\nname\n----\nIda\n```", 1),
        (f"```sql\n{QUERY};\n```\nTo include their ages:\n```sql\nSELECT name, age FROM singer\n```", 1),
        (
            f"```sql\n{QUERY};\n```\nIf the column is called `years`:\n```sql\nSELECT years FROM singer\n```",
            1,
        ),
        (f"~~~sql\n{QUERY}\n~~~", 1),
        ("```sql\nSELECT name FROM singer WHERE age < 40\n```", 0),
    ],
)
def test_database(tmp_path, reply, score):
    (tmp_path / "music").mkdir()
    with closing(sqlite3.connect(tmp_path / "music/music.sqlite")) as database, database:
        database.execute("CREATE TABLE singer AS SELECT 'Ida' AS name, 52 AS age UNION SELECT 'Bo', 30")
    assert grade(task("database", db_id="music", reference_sql=QUERY), reply, databases=tmp_path) == score


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ('[TOOL_CALLS][{"name": "weather", "arguments": {"city": "Oslo"}}]', 1),
        ('[TOOL_CALLS]weather[ARGS]{"city": "Oslo"}', 1),
        ('<function=weather>{"city": "Oslo"}</function>', 1),
        ('{"type": "tool_use", "id": "t1", "name": "weather", "input": {"city": "Oslo"}}', 1),
        ('Action: weather\nAction Input: {"city": "Oslo"}', 1),
        ('{"calls": [{"name": "weather", "arguments": {"city": "Oslo"}}]}', 1),
        ('{"tool": "weather", "args": {"city": "Oslo"}}', 1),
        ('```python\nresult = weather(city="Oslo")\nprint(result)\n```', 1),
        ('<|python_tag|>{"name": "weather", "parameters": {"city": "Rome"}}', 0),
    ],
)
def test_actions(reply, score):
    function = {"name": "weather", "parameters": {"properties": {"city": {"type": "string"}}}}
    asked = task("actions", function=[function], reference_answer=[{"weather": {"city": ["Oslo"]}}])
    assert grade(asked, reply) == score
