"""The runs that the shipped sweeps stand for. tests/slow/test_sweep.py plays them."""

from pathlib import Path

import pytest

from fic.cluster.sweep import runs
from fic.config.cluster import ranks_by_node


def recipes(*names, seeds=(), **keys):
    return {str(folder): recipe for folder, recipe in runs(names, Path(), keys, seeds, None).items()}


@pytest.fixture(autouse=True)
def _no_site(monkeypatch):
    monkeypatch.delenv("FIC_SITE", raising=False)


def test_the_whole_sweep_is_one_array():
    every = recipes("tables")
    assert len(every) == 8 * 8 * 3 and len({recipe.model for recipe in every.values()}) == 8
    assert len({recipe.model_dump_json() for recipe in every.values()}) == len(every)


def test_names_choose_models_and_variants():
    assert list(recipes("tables", "jsd", "phi-4", "llama-3.2-3b", seeds=[7])) == [
        "phi-4/jsd/seed-7",
        "llama-3.2-3b/jsd/seed-7",
    ]


def test_recipes_with_a_point_in_their_name_get_a_folder_each():
    assert list(recipes("llama-3.2-3b", "llama-3.1-8b", **{"slurm.gpus": 4})) == [
        "llama-3.2-3b",
        "llama-3.1-8b",
    ]


def test_the_controls_train_on_as_many_conversations_as_both_stages():
    found = recipes("tables", "phi-4", seeds=[0])
    main = found["phi-4/main/seed-0"]
    both = main.warm_start.count(7473) + main.distil.count(7473)
    for name in ("longer-warm-start", "one-turn"):
        control = found[f"phi-4/{name}/seed-0"]
        assert (control.warm_start.count(7473), control.warm_start.batch) == (both, main.distil.batch)


def test_the_open_form_names_no_outside_server():
    for recipe in recipes("tables-open", "phi-4", seeds=[0]).values():
        assert "https:" not in recipe.model_dump_json() and recipe.eval.labeller.endswith("@http://user/v1")
        assert ranks_by_node(recipe.parallel, recipe.slurm, recipe.servers) == [6]


def test_an_override_reaches_every_run_and_undoes_no_variant():
    keys = {"distil.batch": 4, "eval.samples": 2, "data.test.limit": 5}
    main, control = recipes("tables", "phi-4", "main", "one-turn", seeds=[0], **keys).values()
    assert (main.distil.batch, control.distil, control.eval.samples) == (4, None, 2)
    assert [source.limit for source in control.data.test] == [5] * 5


@pytest.mark.parametrize(("argument", "cause"), [("in-policy", "'on-policy'"), ("seed=1", "--seeds")])
def test_a_mistake_is_named(cli, argument, cause):
    outcome = cli("submit", "tables", argument, "--print")
    assert outcome.code == 2 and cause in outcome.err
