"""A tiny random chat model, made on the spot, for trying a recipe's plumbing with no network."""

from collections.abc import Iterable
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from fic.models.weights import without_deepspeed

TEMPLATE = (
    "{% for message in messages %}<|open|>{{ message.role }}\n{{ message.content }}<|close|>{% endfor %}"
    "{% if add_generation_prompt %}<|open|>assistant\n{% endif %}"
)


def make_tiny(folder: Path, texts: Iterable[str]) -> None:
    """Its tokenizer is fitted to `texts`, and can spell any other."""
    pairs = Tokenizer(models.BPE())
    pairs.pre_tokenizer, pairs.decoder = (
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoders.ByteLevel(),
    )
    trainer = trainers.BpeTrainer(
        vocab_size=512,
        special_tokens=["<|close|>", "<|open|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    pairs.train_from_iterator([*texts, "system user assistant"], trainer)
    PreTrainedTokenizerFast(
        tokenizer_object=pairs, eos_token="<|close|>", chat_template=TEMPLATE
    ).save_pretrained(folder)
    config = LlamaConfig(
        vocab_size=pairs.get_vocab_size(),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=4096,
        initializer_range=0.2,
        bos_token_id=None,
        eos_token_id=0,
    )
    with torch.random.fork_rng(devices=[]), without_deepspeed():
        torch.manual_seed(0)
        LlamaForCausalLM(config).save_pretrained(folder)
