"""format-1/ is a run of the tiny model, less its weights. It must always open, and is never made anew."""

import asyncio
import base64
import csv
import gzip
import io
import json
import re
import shutil
from pathlib import Path

import pytest

import fic
from fic.config.recipes import read_recipe
from fic.models.roles import Roles
from fic.planning.checks import make_plan
from fic.planning.provenance import identity
from fic.runs.conversations import read_conversations
from fic.runs.folder import earlier, refuse_changes, resumed
from fic.training.rollouts import read_rollouts
from tests.support import lines


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "run")


def holds(read, stored):
    """Whether all that was stored is there. Later versions may add keys."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], stored[key]) for key in stored.keys() - {"format"})
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored))
    return read == stored


def test_the_results_and_conversations_are_read_whole(folder):
    assert holds(fic.Results.read(folder).model_dump(), json.loads((folder / "results.json").read_text()))
    read = [conversation.model_dump() for conversation in read_conversations(folder)]
    assert holds(read, lines(folder / "conversations.jsonl"))


def test_the_recipe_means_the_same_and_may_go_on_in_its_folder(folder):
    recipe = read_recipe(folder / "recipe.yaml", {})
    assert holds(
        recipe.model_dump(mode="json"), json.loads((folder / "provenance.json").read_text())["recipe"]
    )
    refuse_changes(folder, recipe)
    with pytest.raises(fic.FicError, match="seed"):
        refuse_changes(folder, recipe.model_copy(update={"seed": 1}))


@pytest.mark.parametrize("stage", ["warm_start", "distil"])
def test_the_rollouts_keep_their_token_ids(folder, stage):
    path = folder / f"rollouts/{stage}-00000.jsonl"
    read = [[vars(example) for example in rollout.examples] for rollout in read_rollouts(path)]
    assert any(read) and holds(read, [line["examples"] for line in lines(path)])


def test_the_sharded_tasks_load_unchanged(folder, tmp_path):
    fic.shard(folder / "tasks/train.jsonl", tmp_path / "again.jsonl")
    assert holds(lines(tmp_path / "again.jsonl"), lines(folder / "tasks/train.jsonl"))


def test_compare_table_and_report_open_it(folder):
    changes = [row for row in fic.compare(folder, folder).rows if row.metric == "score"]
    assert {row.task for row in changes} >= {"facts", "pivot"} and {row.value for row in changes} == {0}
    table = csv.DictReader(io.StringIO(fic.table("recovery", [folder], "csv")))
    assert {row["training"] for row in table} == {"base", "warm start alone", "warm start + distillation"}
    packed = re.findall(r"H4sI[\w+/=]+", fic.report([folder]).read_text())
    shown = b"".join(gzip.decompress(base64.b64decode(block)) for block in packed).decode()
    assert all(
        json.dumps(c["messages"][-2]["content"]) in shown for c in lines(folder / "conversations.jsonl")
    )


def test_it_goes_on_with_the_tasks_that_it_stored_and_its_own_defaults(folder, tmp_path):
    """The built-in tasks of today are others."""
    recipe = read_recipe(folder / "recipe.yaml", {})
    plan = asyncio.run(make_plan(recipe, Roles(recipe), tmp_path, folder))
    for name, tasks in {"train": plan.train_tasks, "test": plan.test_tasks}.items():
        assert [task.record() for task in tasks] == lines(folder / f"tasks/{name}.jsonl")
    assert not plan.data.dev and identity(plan)["training_items"] == earlier(folder)["training_items"]
    assert resumed(read_recipe("smoke", {}), folder).warm_start.questions == "model"
