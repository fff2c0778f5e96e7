import json
import re
import shutil

import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoTokenizer

import fic
from fic.runs.folder import earlier
from fic.runs.results import Results, Row
from fic.shipping.card import write_card
from tests.architectures import IDS, logits, make, ship, trained
from tests.models.test_adapters import OWN, adapter
from tests.shipping.conftest import PRIVATE
from tests.support import ROOT


def row(stage, task, view, metric, value, **more):
    figures = {"value": value, "low": value - 0.1, "high": value + 0.1, "n": 40}
    return Row(stage=stage, task=task, view=view, metric=metric, **figures, **more)


def card(folder, provenance, *rows):
    write_card(folder, provenance, Results(rows=list(rows)), "distil-0000009", "trained")
    return ModelCard.load(folder / "README.md")


@pytest.mark.parametrize("name", ["model", "adapter"])
def test_a_runs_own_card_tells_nothing_private_and_its_code_runs(run, name, monkeypatch, capsys):
    text = (run / name / "README.md").read_text()
    assert PRIVATE not in text and "/tmp" not in text
    for told in ("| private-1 | sharded | score |", "| training | fic's `facts:train` | 16 |", "rank: 4"):
        assert told in text
    assert "system: withheld" in text and "divergence: forward_kl" in text
    monkeypatch.chdir(run / name)
    code = re.search(r"```python\n(.*?)```", text, re.S)[1]
    exec(code.replace("BASE", earlier(run)["model"]).replace("=64", "=1"))
    assert "short note" in capsys.readouterr().out


def test_it_has_the_hubs_metadata_and_the_scores_before_and_after(run, tmp_path):
    provenance = earlier(run) | {"model": "org/base", "hub_revision": "abc"}
    provenance["data"]["train"][0] |= {"path": "org/tasks:train", "hub_id": "org/tasks"}
    found = card(
        tmp_path,
        provenance,
        row("base", "math", "sharded", "score", 0.3),
        row("warm_start", "math", "sharded", "score", 0.4),
        row("trained", "math", "sharded", "score", 0.5),
        row("trained", "math", "sharded", "score", 0.9, shards=3),
        row("trained", "math", "sharded", "gain", 0.2),
        row("base", "gsm8k", "lm_eval", "exact_match", 0.6, filter="strict"),
        row("trained", "gsm8k", "lm_eval", "exact_match", 0.7, filter="strict"),
    )
    assert (found.data.base_model, found.data.datasets) == ("org/base", ["org/tasks"])
    assert [(r.dataset_type, r.metric_value) for r in found.data.eval_results] == [
        ("math", 0.5),
        ("gsm8k", 0.7),
    ]
    assert re.findall(r"^\| (?:math|gsm8k) .*", found.text, re.M) == [
        "| math | sharded | score | 0.30 [0.20, 0.40] | 0.50 [0.40, 0.60] | +0.20 [+0.10, +0.30] | 40 |",
        "| gsm8k | lm_eval | exact_match (strict) | 0.60 [0.50, 0.70] | 0.70 [0.60, 0.80] |  | 40 |",
    ]


def test_no_text_in_a_recipe_and_no_name_of_the_users_own_is_told(run, tmp_path):
    provenance = earlier(run)
    recipe = provenance["recipe"]
    recipe["distil"] |= {"loss": f"{PRIVATE}.py:loss", "user": f"{PRIVATE}@http://127.0.0.1:1/v1"}
    recipe["chat"]["template_args"] = {"enable_thinking": False, "who": PRIVATE, "facts": [{PRIVATE: 1}]}
    recipe["retention"]["include_path"] = recipe["slurm"]["account"] = PRIVATE
    provenance["data"]["train"][0]["path"] = f"{PRIVATE}/folder"
    found = card(
        tmp_path,
        provenance,
        row("trained", PRIVATE, "lm_eval", "acc", 0.5, filter=PRIVATE),
        row("trained", PRIVATE, "lm_eval", f"{PRIVATE}_rate", 0.5, filter="none"),
        row("trained", f"{PRIVATE}-suite", "multi_turn", f"{PRIVATE}_rate", 0.5),
    )
    assert PRIVATE not in str(found) and "forward_kl" not in found.text
    assert "enable_thinking: false" in found.text and "| private-1 | lm_eval | acc |" in found.text


def test_a_checkpoint_that_was_not_measured_gets_no_other_ones_scores(run, tmp_path):
    found = ModelCard.load(fic.export(run, tmp_path, checkpoint="distil-0000001") / "README.md")
    assert "was not measured" in found.text and not found.data.eval_results


def test_a_stored_run_of_format_1_gets_a_card(tmp_path):
    run = shutil.copytree(ROOT / "tests/promises/format-1", tmp_path / "run")
    text = card(tmp_path, earlier(run), *Results.read(run).rows).text
    assert "| pivot | multi_turn |" in text and "fic's `pivot` suite" in text
    assert f"rank: {json.loads((run / 'provenance.json').read_text())['recipe']['lora']['rank']}" in text


@pytest.mark.filterwarnings("ignore::UserWarning:peft", "ignore::ResourceWarning")
@pytest.mark.parametrize("kind", ["nf4", "multimodal", "own template", "added tokens"])
def test_an_adapters_card_loads_the_model_that_was_trained(run, tiny, tmp_path, monkeypatch, kind):
    base = start = make("qwen3_5", tiny(), tmp_path / "base") if kind == "multimodal" else tiny()
    if kind == "own template":
        adapter(base, start := tmp_path / "start")
        (start / "chat_template.jinja").write_text(OWN)
    if kind == "added tokens":
        (tokenizer := AutoTokenizer.from_pretrained(base)).add_tokens(["Hi"])
        tokenizer.save_pretrained(start := tmp_path / "start")
        adapter(base, start, rows=len(tokenizer))
    student = trained(start, lora={"quantize": "nf4"} if kind == "nf4" else {})
    ship(student, start, tmp_path)
    code = re.search(r"```python\n(.*?)print", card(tmp_path / "adapter", earlier(run)).text, re.S)[1]
    monkeypatch.chdir(tmp_path / "adapter")
    # That kernel rounds to bfloat16, and takes no layer as narrow as these.
    monkeypatch.setattr("bitsandbytes.nn.modules.has_avx512bf16", lambda: False)
    exec(code.replace("BASE", str(base)), loaded := {})
    found = loaded["model"](IDS).logits[0, 4:-1]
    torch.testing.assert_close(found, logits(student.model), atol=1e-3, rtol=1e-3)
    assert (loaded["tokenizer"].chat_template == OWN) == (kind == "own template")
