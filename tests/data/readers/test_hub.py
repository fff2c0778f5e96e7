import pytest

from fic.core.records import Task
from tests.data.support import loaded, refusal, saved

ROW = {"question": "What is 2 + 2?", "answer": "4"}
TASKS = [Task("0", "math", fields=ROW)]


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    import datasets

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    return datasets


@pytest.fixture
def asked(datasets, monkeypatch):
    """What was asked of the hub, which here has one data set."""
    calls = []

    def load_dataset(name, config):
        calls.append((name, config))
        if name != "org/sums-1.0":
            raise ConnectionError("no route")
        return {"train": [ROW, ROW], "test": [ROW], "hard": [ROW] * 3}

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    return calls


def test_a_folder_in_the_hubs_layout(datasets, tmp_path):
    (tmp_path / "sums").mkdir()
    saved(tmp_path / "sums", [ROW, ROW], "train.jsonl")
    saved(tmp_path / "sums", [ROW], "test.jsonl")
    assert loaded("sums:test") == TASKS
    assert "Choose from: test, train." in refusal("sums")


def test_a_folder_from_save_to_disk(datasets, tmp_path):
    datasets.Dataset.from_list([ROW]).save_to_disk(tmp_path / "one")
    assert loaded(tmp_path / "one") == TASKS


@pytest.mark.parametrize(
    ("suffix", "config", "count"), [(":test", None, 1), (":main:train", "main", 2), ("::hard", None, 3)]
)
def test_the_spelling_of_config_and_split(asked, suffix, config, count):
    assert len(loaded("org/sums-1.0" + suffix)) == count
    assert asked == [("org/sums-1.0", config)]


def test_a_hub_failure_is_one_message(asked):
    assert "there is no such file: no route" in refusal("org/other")


@pytest.mark.parametrize(
    "path", ["taks.jsonl", "dta/tasks.jsonl", "dta/tasks.jsnl", "data/tasks", "a/b/c", "x"]
)
def test_a_mistyped_path_is_not_tried_on_the_hub(asked, tmp_path, path):
    (tmp_path / "data").mkdir()
    assert f"{path}: no such file" in refusal(path)
    assert not asked
