"""A sweep file of the user's own, and the summary that `--print` opens with."""

import subprocess
from pathlib import Path

import pytest

from fic.cluster.sweep import runs
from tests.support import ROOT


@pytest.fixture(autouse=True)
def _no_site(monkeypatch):
    monkeypatch.delenv("FIC_SITE", raising=False)


@pytest.fixture
def written(tmp_path):
    def write(text, name="mine.yaml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_the_example_prints_a_summary_and_then_its_script(cli):
    job = cli("submit", ROOT / "examples/sweep.yaml", "--print").out
    head = job.partition("#SBATCH")[0].splitlines()
    assert head[0] == "#!/bin/bash" and head[1].startswith("# Runs: 6.") and head[2].startswith("# Cost: ")
    assert (
        all(line.startswith("#") for line in head) and "runs/sweep/smoke/distil-only/seed-1: tiny" in head[-1]
    )
    assert "#SBATCH --array=0-5\n" in job and job.count("divergence: reverse_kl") == 2
    subprocess.run(["bash", "-n"], input=job, text=True, check=True)


def test_the_cost_is_that_of_every_reply_at_its_limit(cli, written):
    tasks = written('{"question": "Q?", "answer": 3, "shards": ["a", "b", "c"]}', "tasks.jsonl")
    keys = f"{{warm_start: null, distil: null, data.test: {tasks}, eval.max_tokens: 900000, slurm.gpus: 1}}"
    sweep = written(f"recipes: smoke\nseeds: [3, 4]\nkeys: {keys}")
    job = cli("submit", sweep, "--print", "--out", "two\nlines").out
    # Two runs of 1 + 1 + 3 replies.
    assert "about 9.00M generated" in job and "2.5 GPU-hours" in job
    assert "\n# lines/smoke/main/seed-4: tiny, 4.50M tokens\n" in job


def test_files_are_found_beside_the_sweep_and_its_keys_add_to_its_bases(written):
    written("extends: smoke\nlora: {rank: 2}", "small.yaml")
    written("recipes: [small.yaml, smoke]\nkeys: {distil.batch: 2}", "base.yaml")
    sweep = written("extends: base.yaml\nkeys: {eval.samples: 3}")
    ((folder, recipe),) = runs([sweep, "small"], Path(), {}, [], None).items()
    assert folder == Path("small/main/seed-0")
    assert (recipe.lora.rank, recipe.distil.batch, recipe.eval.samples) == (2, 2, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("recipes: smoke\nvariant: {a: {}}", "no key variant. Did you mean 'variants'?"),
        ("variants: {a: {}}", "recipes: Field required"),
        ("recipes: smok", "Did you mean 'smoke'?"),
        ("recipes: smoke\nseeds: [one]", "seeds.0"),
        ("recipes: smoke\nkeys: [a]", "keys: Input should be"),
        ("recipes: smoke\nvariants: {../up: {}}", "names a folder"),
        (
            "recipes: smoke\nvariants: {a: {distil.bach: 2}}",
            "variant a: Recipe smoke: there is no key distil.bach",
        ),
        ("recipes: smoke\nkeys: {seed: 1}", "`seeds`"),
        ("recipes: smoke\nextends: mine.yaml", "no other sweep"),
        ("recipes: smoke\nextends: smoke", "no other sweep"),
        ("recipes: [smoke", "not valid YAML"),
        ("recipes: smoke\nkeys: {distil.beta: 0.2}", "distil.beta would have no effect"),
        ("recipes: smoke\nvariants: {a: {}, b: {distil.beta: 0.2}}", "variant b, distil.beta would have no"),
    ],
)
def test_a_bad_file_is_named(cli, written, text, cause):
    outcome = cli("submit", written(text), "--print")
    assert (outcome.code, outcome.out) == (2, "") and cause in outcome.err


def test_a_sweep_given_for_a_recipe_is_named(cli):
    assert "is a sweep" in cli("run", ROOT / "examples/sweep.yaml").err


def test_a_key_must_bear_on_one_run(cli, written):
    variants = "variants: {main: {}, jsd: {distil.divergence: jsd}, none: {distil: null}}"
    sweep = written(f"recipes: smoke\nkeys: {{distil.beta: 0.2}}\n{variants}")
    assert len(runs([sweep], Path(), {"distil.batch": 2}, [], None)) == 3
    assert len(runs([sweep, "main"], Path(), {}, [], None)) == 1
    assert "a variant replaces it" in cli("submit", sweep, "none", "distil.batch=2", "--print").err
    assert "not jsd" in cli("submit", "tables", "phi-4", "main", "distil.beta=0.2", "--print").err
