"""YAML as data."""

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from fic import FicError
from fic.config import yaml_files
from fic.data.readers.records import read_records

TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=12) | st.sampled_from(["no", "1:30", "~"])
VALUES = st.recursive(
    TEXT | st.integers() | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


def read(folder, text):
    (path := folder / "data.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [record for _, record in read_records(path)]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(TEXT, VALUES, max_size=3), min_size=1, max_size=3))
def test_a_list_and_documents_give_what_was_saved(tmp_path_factory, records):
    for text in (yaml.safe_dump(records), yaml.safe_dump_all(records)):
        assert read(tmp_path_factory.getbasetemp(), text) == records


def test_dates_stay_text_and_aliases_are_written_out(tmp_path):
    text = "- &shop {since: 2020-01-31, opens: 9:30}\n- {<<: *shop, opens: late}\n"
    assert read(tmp_path, text) == [{"since": "2020-01-31", "opens": opens} for opens in ("9:30", "late")]


def doubling(form):
    return "k0: &k0 {a: b}\n" + "".join(
        f"k{n + 1}: &k{n + 1} {form.replace('X', f'*k{n}')}\n" for n in range(60)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb:\n\t- c\n", "line 3 is not valid YAML"),
        ("a: 1\nb: 2\na: 3\n", "line 3 is not valid YAML: the key a is given twice"),
        ("# nothing yet\n", "is empty"),
        ("Never quote a price.\n", "item 1 is not a record"),
        ("a: café".encode("cp1252"), "is not UTF-8"),
        ("a: !!python/name:len", "not valid YAML"),
        ("a: !!bool perhaps", "is not YAML"),
        ("a: &a [*a]", "alias of itself"),
        ("a: " + "[" * 600, "nested too deeply"),
        (doubling("[X, X]"), "over 100 times as long"),
        (doubling("{<<: [X, X]}"), "over 100 times as long"),
        ("a: b\n" + "#" * yaml_files.MAX_SIZE, "over the limit of 8 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(text, message, tmp_path):
    with pytest.raises(FicError, match=r"data\.yaml") as error:
        read(tmp_path, text)
    assert message in str(error.value)
