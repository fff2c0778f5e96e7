"""Going on from an adapter that peft wrote, against stock transformers and peft."""

import pytest
import torch
from peft import IA3Config, LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests import tiny as models
from tests.architectures import IDS, logits, make, same, ship, stock_logits, trained
from tests.models.test_adapters import OWN, adapter, prompt

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:peft")


@pytest.mark.parametrize(
    ("config", "lora"),
    [
        ({"r": 3, "lora_dropout": 0.5, "use_rslora": True}, {}),
        ({"use_dora": True, "modules_to_save": ["lm_head"], "target_modules": r".*\.[qo]_proj"}, {}),
        ({"target_modules": ["lm_head", "q_proj"]}, None),
    ],
)
def test_the_teacher_is_the_base_under_the_adapter_and_each_export_is_the_student(
    tiny, tmp_path, config, lora
):
    base, start = tiny(tie_word_embeddings=True), tmp_path / "start"
    adapter(base, start, **config)
    student, before = trained(start, lora=lora), stock_logits(base, start)
    expected = logits(student.model)
    assert (expected - before).norm() > 0.1 * before.norm()
    same(logits(student.teacher_engine().model), before)
    same(logits(student.engine().model), expected)
    same(logits(student.teacher), before)
    ship(student, start, tmp_path)
    same(stock_logits(tmp_path / "model"), expected)
    if lora is not None:
        same(stock_logits(base, tmp_path / "adapter"), expected)


def test_an_adapter_trained_in_nf4_goes_on_in_nf4(tiny, tmp_path):
    first = trained(tiny(), lora={"quantize": "nf4"})
    ship(first, tiny(), tmp_path / "first")
    second = trained(tmp_path / "first/adapter")
    ship(second, tmp_path / "first/adapter", tmp_path)
    same(logits(second.teacher), stock_logits(tmp_path / "first/model"))
    same(stock_logits(tmp_path / "model"), logits(second.model))


def test_an_adapters_own_tokens_and_template_are_exported(tiny, tmp_path):
    start, tokenizer = tmp_path / "start", AutoTokenizer.from_pretrained(tiny())
    tokenizer.add_tokens(["Hi"])
    tokenizer.chat_template = OWN
    tokenizer.save_pretrained(start)
    adapter(tiny(), start, rows=len(tokenizer))
    student = trained(start)
    ship(student, start, tmp_path)
    for folder in (tmp_path / "model", tmp_path / "adapter"):
        assert prompt(folder) == prompt(start) and len(models.renderer(folder).tokenizer) == len(tokenizer)
        same(logits(models.engine(folder).model), logits(student.model))


def test_an_adapter_of_the_language_model_alone_fits_the_multimodal_one(tiny, tmp_path):
    base = make("qwen3_5", tiny(), tmp_path / "base")
    config = LoraConfig(target_modules=["up_proj"], init_lora_weights=False)
    whole = get_peft_model(AutoModelForCausalLM.from_pretrained(base), config)
    whole.save_pretrained(tmp_path / "start")
    with torch.no_grad():
        same(logits(models.student(tmp_path / "start").teacher), whole(IDS).logits[0, 4:-1])


def test_a_dry_run_counts_an_adapters_weights_and_refuses_one_that_is_no_lora(cli, tiny, tmp_path):
    adapter(tiny(), tmp_path / "lora", r=2)
    outcome = cli("run", "smoke", f"model={tmp_path / 'lora'}", "--dry-run")
    assert f"{2 * 2 * (32 + 32 + 32 + 16)} to train" in outcome.out and "rank 2" in outcome.err
    get_peft_model(models.stock(tiny()), IA3Config()).save_pretrained(tmp_path / "ia3")
    outcome = cli("run", "smoke", f"model={tmp_path / 'ia3'}", "--dry-run")
    assert outcome.code == 2 and "no LoRA weights" in outcome.err
