"""Tiny random models of real architectures, with templates that have the quirks of real ones."""

import torch
from tokenizers import processors
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from fic.config.settings import Chat, Compute, Distil, Recipe
from fic.data.built_in.generated import generate
from fic.methods import Distillation
from fic.models.renderer import Renderer
from fic.models.source import locate
from fic.models.tiny import TEMPLATE, make_tiny
from fic.models.weights import open_engine
from fic.training.student import Student

PROMPT = "{% if add_generation_prompt %}<|open|>assistant\n{% endif %}"
TEMPLATES = {
    "plain": TEMPLATE,
    "begins": "{{ bos_token }}" + TEMPLATE,
    "dated": "{{ strftime_now('%d %b %Y') }}" + TEMPLATE,
    "refuses_system": "{% if messages[0].role == 'system' %}{{ raise_exception('no system') }}{% endif %}"
    + TEMPLATE,
    "drops_system": TEMPLATE.replace("in messages", "in messages if message.role != 'system'"),
    "other_end": TEMPLATE.replace("<|close|>", "<|end|>\n"),
    # Like Qwen3's: only the last turn has room for reasoning, so a longer chat rewrites the earlier ones.
    "rewrites": (
        "{% for m in messages %}<|open|>{{ m.role }}\n"
        "{% if m.role == 'assistant' and loop.last %}<think></think>{% endif %}"
        "{{ m.content }}<|close|>{% endfor %}"
        "{% if add_generation_prompt %}<|open|>assistant\n"
        "{% if enable_thinking %}<think>{% else %}<think></think>{% endif %}{% endif %}"
    ),
    # Like OLMo's: the last turn ends differently from the others.
    "ends_differently": (
        "{% for m in messages %}<|open|>{{ m.role }}\n{{ m.content }}"
        "{% if m.role == 'assistant' %}{{ eos_token }}{% endif %}"
        "{% if m.role != 'assistant' or not loop.last %}{{ '\n' }}{% endif %}{% endfor %}" + PROMPT
    ),
    "none": None,
}
SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 1024,
    "initializer_range": 0.2,
    "bos_token_id": None,
    "eos_token_id": 0,
    "pad_token_id": 0,
}
COMPUTE = Compute(device="cpu", dtype="float32", product="plain")


def make(folder, architecture, template, stored="float32", **config):
    make_tiny(folder, [shard.text for task in generate("train")[:100] for shard in task.shards])
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens(
        {"bos_token": "<|begin|>", "pad_token": "<|close|>", "extra_special_tokens": ["<|end|>"]}
    )
    begin = [("<|begin|>", tokenizer.bos_token_id)]
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
        "<|begin|> $A", special_tokens=begin
    )
    tokenizer.chat_template = TEMPLATES[template]
    (folder / "chat_template.jinja").unlink()
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    settings = AutoConfig.for_model(architecture, **{**SHAPE, "vocab_size": len(tokenizer), **config})
    model = AutoModelForCausalLM.from_config(settings)
    for name, weight in model.named_parameters():
        if name.endswith("bias"):  # they start at zero, where leaving one out would not show
            torch.nn.init.normal_(weight, std=0.2)
    model.to(getattr(torch, stored)).save_pretrained(folder)
    return folder


def renderer(folder, **chat):
    return Renderer(locate(str(folder)), Chat(**chat))


def engine(folder, context=None, **compute):
    return open_engine(
        locate(str(folder)), renderer(folder, context=context), COMPUTE.model_copy(update=compute)
    )


def stock(folder):
    """The model as transformers runs it, which is the reference for every fast path."""
    return AutoModelForCausalLM.from_pretrained(folder, dtype="float32", attn_implementation="eager").eval()


def student(folder, compute=None, decay=1, **settings):
    recipe = Recipe(model=str(folder), compute=COMPUTE.model_copy(update=compute or {}), **settings)
    return Student(locate(str(folder)), Renderer(locate(str(folder)), recipe.chat), recipe, decay=decay)


def terms(**settings):
    return Distillation([], Distil(**settings), 0).terms()


WINDOW = {"sliding_window": 9}
FAST = {
    "llama": ("llama", {}),
    "qwen2": ("qwen2", {}),
    "qwen2-window": ("qwen2", {**WINDOW, "use_sliding_window": True, "max_window_layers": 1}),
    "qwen3": ("qwen3", {"head_dim": 16}),
    "phi3": ("phi3", {}),
    "phi3-window": ("phi3", WINDOW),
    "phi-output-bias": ("phi", {}),
    "olmo2": ("olmo2", {}),
    "mistral-window": ("mistral", WINDOW),
    "granite-scaled": ("granite", {"logits_scaling": 3.0}),
    "gemma2-capped": (
        "gemma2",
        {**WINDOW, "head_dim": 8, "attn_logit_softcapping": None, "final_logit_softcapping": 2.0},
    ),
}
PLAIN = {
    "bloom": ("bloom", {}),
    "gemma2-capped-attention": ("gemma2", {"head_dim": 8, "attn_logit_softcapping": 0.5}),
}
