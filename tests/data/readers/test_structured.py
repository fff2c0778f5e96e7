import pytest

from fic.data.readers.structured import MAX_ALTERNATIVES, statement
from tests.data.support import loaded, public, refusal, saved


def test_e2e_has_one_task_for_each_meaning_with_all_its_references():
    tasks = public("e2e/devset.csv")
    assert [task.family for task in tasks] == ["facts"] * 547
    assert sum(len(task.fields["refs"]) for task in tasks) == 4672
    first = tasks[0].fields
    assert first["facts"] == {"name": "Alimentum", "area": "city centre", "familyFriendly": "no"}
    assert first["alternatives"]["area"] == ["riverside"]
    assert first["question"].endswith(
        "The name is Alimentum. The area is city centre. It is not family friendly."
    )
    assert public("e2e/devset.csv", limit=1) == tasks[:1]


@pytest.mark.parametrize("options", [{"sharder": "field"}, {"family": "facts"}])
def test_a_tables_columns_are_facts_on_request(tmp_path, options):
    path = saved(tmp_path, "id,Name,Top Speed,intent\n1,Arrow,90,Write an advert\n2,Bolt,,\n", "cars.csv")
    arrow, bolt = (task.fields for task in loaded(path, **options))
    assert arrow["question"] == "Write an advert. The name is Arrow. The top speed is 90."
    assert arrow["alternatives"] == {"name": ["Bolt"], "top_speed": []}
    assert bolt["facts"] == {"name": "Bolt"}
    assert "no 'question'" in refusal(path)


def test_a_question_is_kept_if_it_states_the_facts_and_is_the_intent_if_not(tmp_path):
    records = [{"question": q, "facts": {"town": "Leeds"}} for q in ("Praise Leeds.", "Write a limerick.")]
    questions = [task.fields["question"] for task in loaded(saved(tmp_path, records))]
    assert questions == ["Praise Leeds.", "Write a limerick. The town is Leeds."]


def test_values_become_text(tmp_path):
    facts = {"beds": 2.0, "pool": False, "views": ["sea", "hills"], "owner": None}
    [task] = loaded(saved(tmp_path, [{"facts": facts}]))
    assert task.fields["facts"] == {"beds": "2", "pool": "no", "views": "sea, hills"}


def test_alternatives_are_bounded_and_a_users_own_are_kept(tmp_path):
    records = [{"facts": {"n": n}} for n in range(100)] + [{"facts": {"n": 1}, "alternatives": {"n": ["x"]}}]
    *tasks, own = loaded(saved(tmp_path, records))
    assert {len(task.fields["alternatives"]["n"]) for task in tasks} == {MAX_ALTERNATIVES}
    assert not any(task.fields["facts"]["n"] in task.fields["alternatives"]["n"] for task in tasks)
    assert own.fields["alternatives"] == {"n": ["x"]}


@pytest.mark.parametrize(
    ("field", "value", "sentence"),
    [
        ("priceRange", "high", "The price range is high."),
        ("maker", "Acme Inc.", "The maker is Acme Inc."),
        ("near", "the park", "It is near the park."),
        ("has_pool", "no", "It has no pool."),
        ("isOpen", "TRUE", "It is open."),
        ("parking", "yes", "As for parking, the answer is yes."),
    ],
)
def test_a_fact_as_a_sentence(field, value, sentence):
    assert statement(field, value) == sentence


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"facts": {}}, "line 1 has no facts"),
        ({"facts": {"a": {"b": 1}}}, "the fact 'a' is an object"),
        ({"mr": "name[Aromi], area[river"}, "'mr' is not a list of slots"),
    ],
)
def test_a_bad_record_is_refused(tmp_path, record, message):
    assert message in refusal(saved(tmp_path, [record]))
