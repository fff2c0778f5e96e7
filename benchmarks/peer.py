"""The peer's side: stock `generate` for the histories, and TRL's SDFTTrainer for the last turn."""

from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from work import LEARNING_RATE, REPLY_TOKENS, UPDATE_ROWS, Meter, Work


def _load(work: Work) -> tuple[Any, Any]:
    tokenizer = AutoTokenizer.from_pretrained(work.model, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(work.model, dtype=work.dtype, device_map=work.device)
    torch.manual_seed(0)
    return model, tokenizer


def _histories(model: Any, tokenizer: Any, work: Work, meter: Meter, answer_last: bool) -> list[list[dict]]:
    """A turn at a time, with all the conversations that are still going in one batch."""
    shards = [[shard.text for shard in task.shards] for task in work.tasks()]
    chats: list[list[dict]] = [[] for _ in shards]
    for turn in range(max(map(len, shards))):
        going = []
        for chat, texts in zip(chats, shards, strict=True):
            if turn < len(texts):
                chat.append({"role": "user", "content": texts[turn]})
                going += [chat] if answer_last or turn + 1 < len(texts) else []
        if not going:
            break
        batch = tokenizer.apply_chat_template(
            going, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        sampling = {"do_sample": True, "top_k": 0, "max_new_tokens": REPLY_TOKENS}
        out = model.generate(**batch.to(model.device), **sampling, pad_token_id=tokenizer.pad_token_id)
        replies = out[:, batch["input_ids"].shape[1] :]
        meter.add("reply_tokens", int((replies != tokenizer.pad_token_id).sum()))
        for chat, text in zip(going, tokenizer.batch_decode(replies, skip_special_tokens=True), strict=True):
            chat.append({"role": "assistant", "content": text})
    return chats


def evaluation(work: Work) -> None:
    meter = Meter(work.device)
    with meter.timing("seconds"):
        _histories(*_load(work), work, meter, answer_last=True)
    meter.report()


def generation(work: Work) -> None:
    model, tokenizer = _load(work)
    meter = Meter(work.device)
    with meter.timing("seconds"):
        _histories(model, tokenizer, work, meter, answer_last=True)
    meter.note_peak("peak_gib")
    meter.report()


def histories(work: Work) -> None:
    model, tokenizer = _load(work)
    meter = Meter(work.device)
    with meter.timing("rollout_s"):
        meter.figures["chats"] = _histories(model, tokenizer, work, meter, answer_last=False)
    meter.report()


def last_turn(work: Work, chats: list[list[dict]], micro_batch: int, checkpointing: bool) -> None:
    from datasets import Dataset
    from peft import LoraConfig
    from trl.experimental.sdft import SDFTConfig, SDFTTrainer, sdft_trainer

    model, tokenizer = _load(work)
    meter = Meter(work.device)

    class Timed(SDFTTrainer):
        """Books the sampling of the last reply under rollouts, as fic does."""

        def _generate(self, prompt_ids: Any) -> Any:
            with meter.timing("rollout_s"):
                prompts, replies = super()._generate(prompt_ids)
            meter.add("tokens", sum(map(len, prompts + replies)))
            return prompts, replies

    sdft_trainer.DemonstrationTeacherContextBuilder._compose_teacher_prompt = lambda _, __, question: [
        {"role": "user", "content": question}
    ]
    rows = [
        {"prompt": chat, "privileged_context": task.fields["question"]}
        for chat, task in zip(chats, work.tasks(), strict=True)
    ]
    rows.sort(key=lambda row: len(str(row["prompt"])))
    # TRL pads a whole generation batch to one length. On a CPU that costs more than small batches do.
    generated = work.rows if work.device == "cuda" else UPDATE_ROWS
    with TemporaryDirectory() as folder:
        config = SDFTConfig(
            output_dir=folder,
            teacher_model_kind="base",
            distillation_mode="full_logits",
            distillation_alpha=1,
            distillation_is_clip=None,
            num_generations=1,
            max_prompt_length=None,
            max_completion_length=REPLY_TOKENS,
            shuffle_dataset=False,
            generation_batch_size=generated,
            per_device_train_batch_size=micro_batch,
            gradient_accumulation_steps=UPDATE_ROWS // micro_batch,
            gradient_checkpointing=checkpointing,
            learning_rate=LEARNING_RATE,
            num_train_epochs=1,
            bf16=work.dtype == "bfloat16",
            use_cpu=work.device == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        adapter = LoraConfig(task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear")
        trainer = Timed(
            model, config, Dataset.from_list(rows), processing_class=tokenizer, peft_config=adapter
        )
        with meter.timing("training_s"):
            trainer.train()
    meter.add("training_s", -meter.figures["rollout_s"])
    meter.report()
