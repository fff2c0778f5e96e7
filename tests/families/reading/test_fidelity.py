import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fic.families.reading.fidelity import lost

quick = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("five", "5"),
        ("1,000", "1000"),
        ("$1.50", "1.5 dollars"),
        (".5", "0.50"),
        ("twenty-five", "25"),
        ("seventeen", "17"),
        ("two hundred and six", "206"),
        ("three thousand four hundred", "3,400"),
        ("2.5 million", "2500000"),
        ("two dozen", "24"),
        ("half", "1/2"),
        ("50%", "half"),
        ("two-thirds", "2/3"),
        ("twice", "2 times"),
        ("doubled", "times two"),
        ("3rd", "3"),
        ("3-5", "3 to 5"),
        ("[1,2,3]", "1, 2 and 3"),
    ],
)
def test_a_number_may_be_spelt_another_way(one, other):
    assert lost(f"it is {one}", f"it is {other}") == lost(f"it is {other}", f"it is {one}") == []


@pytest.mark.parametrize(
    ("original", "restated", "missing"),
    [
        ("she has 15 and five", "she has 150 and 5", ["15"]),
        ("it costs $1.50", "it costs 1 or 50", ["1.50"]),
        ("it is -4 outside", "it is 4 outside", ["-4"]),
        ("he has twenty-five", "he has twenty or five", ["twenty-five"]),
        ("twice as old, twice", "as old", ["twice"]),
        ("Yesterday Ann met Mr. Bo in Paris.", "ann's friend", ["Bo", "Paris"]),
        ("Give it to Ann.", "Give it to Anna.", ["Ann"]),
        ('Apples are red. Then I said: Go. "Stop," he said.', "", []),
        ("each one of them, at first", "all of them", []),
        ("he has 1", "he has one", []),
    ],
)
def test_what_is_lost(original, restated, missing):
    assert lost(original, restated) == missing


@quick
@given(st.text() | st.lists(st.sampled_from([*"019,./-% ", "six", "hundred", "half", "Ann"])).map("".join))
def test_a_text_loses_nothing_of_itself(text):
    assert lost(text, text) == []


@quick
@given(st.integers(0, 10**12), st.integers(1, 99))
def test_a_changed_number_is_missed(number, change):
    assert lost(f"pay {number:,}.", f"pay {number}") == []
    assert lost(f"pay {number:,}.", f"pay {number + change}") == [f"{number:,}"]
