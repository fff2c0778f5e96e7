"""Distillation in a transformers Trainer.

python examples/trainer.py MODEL DATA OUT
"""

import sys

from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

import fic


def train(name, data, out, max_tokens=256):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    keys = {"distil.max_tokens": max_tokens}
    pairs = fic.pairs((model, tokenizer), data, keys)

    class AlignedTrainer(Trainer):
        def compute_loss(self, model, inputs, **_):
            return fic.aligned_loss(model, tokenizer, inputs, overrides=keys)

    # With its adapter off, the student is the teacher.
    student = get_peft_model(model, LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear"))
    arguments = TrainingArguments(out, num_train_epochs=1, remove_unused_columns=False)
    trainer = AlignedTrainer(student, arguments, data_collator=list, train_dataset=pairs)
    trainer.train()
    trainer.save_model()
    return trainer


if __name__ == "__main__":
    train(*sys.argv[1:])
