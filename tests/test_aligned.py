"""The method inside another trainer."""

import copy
import json
import runpy

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoTokenizer

import fic
from fic.training.method import Example
from tests import tiny as tiny_models
from tests.server import Server, error
from tests.support import ROOT
from tests.tiny import stock


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


TASKS = [{"question": f"Al has {n} pens. Bo has 2. How many in all?", "answer": n + 2} for n in range(3, 7)]
ROWS = [
    {"conversation": chat("A gift?", "For whom?", "For Ada."), "single_turn": chat("A gift for Ada?")},
    {"conversation": chat("Rain?", "Where?", "Leeds.", "When?", "Now."), "single_turn": chat("Rain?")},
    {"conversation": chat("Hi"), "single_turn": chat("A longer way to say hello to you")},
]
REPLIES = [[40, 41, 42, 0], [50], [60, 61, 62, 63, 64, 65]]
REPLIED = [row | {"reply_ids": ids} for row, ids in zip(ROWS, REPLIES, strict=True)]


@pytest.fixture
def tokenizer(tiny):
    return AutoTokenizer.from_pretrained(tiny())


@pytest.fixture
def adapted(tiny):
    torch.manual_seed(0)
    return get_peft_model(stock(tiny()), LoraConfig(target_modules="all-linear", init_lora_weights=False))


def ids_of(tokenizer, messages):
    return tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False)


def next_token(model, ids):
    return model(torch.tensor([ids])).logits[0, -1].softmax(-1)


def naive(student, teacher, tokenizer, replies):
    """Reverse KL, a row and a token at a time."""
    values = []
    for row, reply in zip(ROWS, replies, strict=True):
        for at in range(len(reply)):
            s = next_token(student, ids_of(tokenizer, row["conversation"]) + reply[:at])
            t = next_token(teacher, ids_of(tokenizer, row["single_turn"]) + reply[:at]).detach()
            values.append((s * (s / t).log()).sum())
    return torch.stack(values).mean()


def gradients(loss, model):
    return torch.autograd.grad(loss, [weight for weight in model.parameters() if weight.requires_grad])


def close(found, expected):
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)


def test_the_loss_and_its_gradient_are_the_naive_ones(tiny, adapted, tokenizer):
    loss, expected = (
        fic.aligned_loss(adapted, tokenizer, REPLIED),
        naive(adapted, stock(tiny()), tokenizer, REPLIES),
    )
    close([loss, gradients(loss, adapted)], [expected, gradients(expected, adapted)])


def test_the_student_samples_after_the_conversation_and_stops_at_its_stop_token(tiny, adapted, tokenizer):
    replies = [[], [], []]
    for row, reply in zip(ROWS, replies, strict=True):
        for _ in range(5):
            reply.append(int(next_token(adapted, ids_of(tokenizer, row["conversation"]) + reply).argmax()))
    stop = replies[0][1]
    adapted.generation_config.update(eos_token_id=[0, stop], repetition_penalty=0.1)
    replies = [
        ids[: min([5, *(at + 1 for at, token in enumerate(ids) if token in (0, stop))])] for ids in replies
    ]
    loss = fic.aligned_loss(
        adapted.train(), tokenizer, ROWS, None, {"distil": {"temperature": 0, "max_tokens": 5}}
    )
    assert adapted.training and len(set(map(len, replies))) > 1
    close(loss, naive(adapted, stock(tiny()), tokenizer, replies))


def test_the_checkpoints_own_top_k_does_not_narrow_the_sampling(adapted, tokenizer):
    adapted.generation_config.update(do_sample=True, top_k=1)
    losses = [fic.aligned_loss(adapted, tokenizer, ROWS, None, {"distil.max_tokens": 2}) for _ in range(2)]
    assert losses[0] != losses[1]


@pytest.mark.parametrize("keys", [{}, {"divergence": "jsd", "beta": 0.3, "teacher_temperature": 0.5}])
def test_the_loss_and_its_gradient_are_those_of_fics_trainer(tiny, tokenizer, keys):
    own, model = tiny_models.student(tiny(), lora=None), stock(tiny())
    prompt = own.renderer.prompt
    examples = [
        Example("distil", prompt(r["conversation"]), r["reply_ids"], prompt(r["single_turn"]))
        for r in REPLIED
    ]
    expected = own.losses(examples, tiny_models.terms(**{"divergence": "reverse_kl"} | keys))["distil"]
    loss = fic.aligned_loss(model, tokenizer, REPLIED, copy.deepcopy(model), {"distil": keys})
    assert loss.item() == pytest.approx(expected, rel=1e-4)
    close(gradients(loss, model), tuple(weight.grad for weight in own.weights.values()))


def test_mistakes_are_named(tiny, adapted, tokenizer):
    for cause, model, batch, keys in [
        ("must be frozen", stock(tiny()), ROWS, {}),
        ("data_collator=list", adapted, {"conversation": []}, {}),
        ("Row 1 .* outgrows", adapted, ROWS, {"chat.context": 8}),
        ("`fic.aligned_loss` reads only", adapted, ROWS, {"distil.batch": 4}),
    ]:
        with pytest.raises(fic.FicError, match=cause):
            fic.aligned_loss(model, tokenizer, batch, None, keys)


def test_a_task_is_played_up_to_its_last_shard_and_one_that_a_fault_ends_is_left_out(caplog):
    task = {
        "question": "Al has 3 pens and Bo 2. How many?",
        "shards": ["How many?", "Al has 3.", "Bo has 2."],
    }
    lost = task | {"shards": ["Lost?", "Yes."]}
    with Server(lambda request: error(500) if "Lost?" in str(request) else "Go on.") as server:
        keys = {"data.vary": False, "compute.retries": 0}
        (row,) = fic.pairs(server.spec, [task | {"answer": 5}, lost | {"answer": 5}], keys)
        asked, open_ended = len(server.requests), fic.pairs(server.spec, [task], keys)
    assert row["conversation"][-5:] == chat("How many?", "Go on.", "Al has 3.", "Go on.", "Bo has 2.")
    assert row["single_turn"] == row["conversation"][:-5] + chat(task["question"])
    assert asked == 3 and "1 of 2 conversations were lost" in caplog.text
    assert ["Al has 3" in str(row["single_turn"]) for row in open_ended] == [False, True, True]


def test_logs_keep_their_replies_and_tools_through_the_data_set(tiny, adapted, tokenizer):
    tools = [{"type": "function", "function": {"name": "sky", "parameters": {"type": "object"}}}]
    call = {"id": "1", "type": "function", "function": {"name": "sky", "arguments": "{}"}}
    used = [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "wet"},
    ]
    history = [*chat("Rain?"), *used, *chat("", "Where?", "In Leeds.")[1:]]
    rows = list(
        fic.pairs(tiny(), [{"messages": history, "tools": tools}, {"messages": ROWS[0]["conversation"]}])
    )
    assert (
        json.loads(rows[0]["tools"]) == tools
        and rows[1]["single_turn"][0]["content"] == "A gift?\n\nFor Ada."
    )
    single_turn = [*chat("Rain?\n\nIn Leeds."), *used]
    typed = {"conversation": history, "single_turn": single_turn, "tools": json.dumps(tools)}
    found, expected, toolless = (
        fic.aligned_loss(adapted, tokenizer, [row | {"reply_ids": [9, 0]}])
        for row in (rows[0], typed, typed | {"tools": ""})
    )
    assert found == expected != toolless


@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_the_example_is_short_and_lowers_the_loss(tiny, tokenizer, tmp_path):
    example = ROOT / "examples/trainer.py"
    assert len(example.read_text().splitlines()) < 40
    trainer = runpy.run_path(str(example))["train"](tiny(), TASKS, str(tmp_path), max_tokens=1)
    # The first token's divergence does not depend on which token is sampled.
    rows, base = [row | {"reply_ids": [0]} for row in trainer.train_dataset], stock(tiny())
    before = fic.aligned_loss(base, tokenizer, rows, copy.deepcopy(base))
    assert trainer.state.log_history[-1]["train_loss"] == pytest.approx(before.item(), rel=1e-4)
    assert fic.aligned_loss(trainer.model, tokenizer, rows) < before
    assert (tmp_path / "adapter_model.safetensors").exists()
