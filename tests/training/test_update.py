"""The packed, chunked loss against one row at a time through transformers' own forward pass."""

import random

import pytest
import torch

from fic import FicError
from fic.config.settings import Distil
from fic.models.forward import is_packed
from fic.training import update
from fic.training.method import Example
from tests import tiny as models
from tests.methods.test_divergence import definition

SETTINGS = {"retention_weight": 0.5, "waiting_weight": 2.0, "choice_weight": 0.25, "teacher_temperature": 0.7}
TERMS = models.terms(**SETTINGS)


def examples():
    rng = random.Random(0)

    def ids(count):
        return [rng.randrange(2, 400) for _ in range(count)]

    system, first, reply = ids(6), ids(5), ids(4)
    return [
        Example("distil", system + first + reply + ids(7), ids(9), system + ids(3)),
        Example("waiting", system + first, reply),  # a prefix of the one before
        Example("distil", system + ids(2), ids(1), system + ids(20)),
        Example("retention", system + first, ids(5), system + first),
        Example("waiting", system + first, reply),  # a repeat
        Example("distil", ids(1), ids(6), ids(2)),
        Example("chooses_to_answer", system + first, reply[:1], avoid=True),
    ]


def reference(student, teacher, batch, **settings):
    objective = Distil(**settings)
    b = objective.waiting_weight
    weights = {"distil": 1, "retention": objective.retention_weight, "waiting": b}
    weights["chooses_to_answer"] = b * objective.choice_weight * objective.answer_weight

    def logits(model, prompt, reply):
        return model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1].double()

    terms = {}
    for e in batch:
        mine = logits(student, e.prompt, e.reply)
        if e.teacher_prompt:
            temperature = 1 if e.term == "retention" else objective.teacher_temperature
            taught = logits(teacher, e.teacher_prompt, e.reply).detach() / temperature
            values = definition(mine, taught, objective.divergence, objective.beta)
        else:
            chances = mine.softmax(-1)[range(len(e.reply)), e.reply]
            values = -(1 - chances if e.avoid else chances).log()
        terms.setdefault(e.term, []).append(values)
    means = {term: torch.cat(values).mean() for term, values in terms.items()}
    sum(weights[term] * value for term, value in means.items()).backward()
    return {term: value.item() for term, value in means.items()}


@pytest.mark.parametrize("name", [*models.FAST, *models.PLAIN])
def test_a_batch_equals_its_rows_one_by_one(tiny, name, monkeypatch):
    architecture, config = {**models.FAST, **models.PLAIN}[name]
    folder = tiny(architecture, **config)
    student = models.student(folder, lora=None)
    assert is_packed(student.model) == (name in models.FAST)
    plain, teacher = models.stock(folder), models.stock(folder)
    if name in models.PLAIN:
        plain.set_attn_implementation(student.model.config._attn_implementation)
        teacher.set_attn_implementation(student.model.config._attn_implementation)
    with torch.no_grad():
        for key, weight in plain.named_parameters():
            student.weights[key].copy_(weight.add_(0.02 * torch.randn_like(weight)))
    monkeypatch.setitem(update.LOGITS, "cpu", 4 * 514)
    monkeypatch.setattr("fic.models.engine.attention.QUERY_BLOCK", 5)
    found = student.losses(examples(), TERMS)
    assert found == pytest.approx(reference(plain, teacher, examples(), **SETTINGS), rel=1e-4)
    for key, weight in plain.named_parameters():
        torch.testing.assert_close(student.weights[key].grad, weight.grad, atol=1e-4, rtol=1e-3, msg=key)


def adapted(folder, **compute):
    student = models.student(folder, compute)
    torch.manual_seed(1)
    for weight in student.weights.values():
        torch.nn.init.normal_(weight, std=0.05)
    return student


@pytest.mark.parametrize("kind", ["reverse_kl", "forward_kl", "jsd"])
@pytest.mark.parametrize("architecture", ["llama", "qwen2"])
def test_an_adapter_gets_the_gradient_that_peft_gives_it(tiny, tmp_path, kind, architecture):
    from peft import PeftModel

    folder, settings = tiny(architecture), {"waiting_weight": 0.3, "divergence": kind, "beta": 0.2}
    student = adapted(folder)
    student.whole.save_pretrained(tmp_path)
    plain = PeftModel.from_pretrained(models.stock(folder), tmp_path, is_trainable=True)
    expected = reference(plain, models.stock(folder), examples(), **settings)
    assert student.losses(examples(), models.terms(**settings)) == pytest.approx(expected, rel=1e-4)
    for key, weight in student.weights.items():
        torch.testing.assert_close(weight.grad, plain.get_parameter(key).grad, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    "compute", [{"pass_tokens": 1}, {"pass_tokens": 25}, {"gradient_checkpointing": True}]
)
def test_how_an_update_is_split_changes_nothing(tiny, compute):
    whole, split = adapted(tiny()), adapted(tiny(), **compute)
    passes = []
    split.model.model.layers[0].mlp.register_forward_pre_hook(lambda *_: passes.append(1))
    assert split.losses(examples(), TERMS) == pytest.approx(whole.losses(examples(), TERMS), rel=1e-5)
    assert len(passes) > 1
    for key, weight in whole.weights.items():
        torch.testing.assert_close(split.weights[key].grad, weight.grad, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(("pass_tokens", "again"), [(40, []), (20, [0]), (10, [1, 0])])
def test_a_conversation_longer_than_a_micro_batch_recomputes_only_what_it_must(tiny, pass_tokens, again):
    student, seen = adapted(tiny(), pass_tokens=pass_tokens), []
    for place, layer in enumerate(student.model.model.layers):
        layer.mlp.register_forward_pre_hook(lambda *_, place=place: seen.append(place))
    student.losses([Example("waiting", list(range(2, 40)), [40, 41, 42])], models.terms())
    assert seen == [0, 1, *again]


def test_recomputing_leaves_dropout_off(tiny):
    folder = tiny("bloom", hidden_dropout=0.5)
    kept, again = adapted(folder), adapted(folder, gradient_checkpointing=True)
    assert again.losses(examples(), TERMS) == kept.losses(examples(), TERMS)


def test_a_shared_prefix_is_computed_once_and_logits_only_for_replies(tiny):
    student, rows, prompt = adapted(tiny()), {}, list(range(2, 32))

    def note(layer, inputs):
        if layer is student.model.model.norm:
            rows["body"] = inputs[0].shape[1]
        elif getattr(layer, "out_features", 0) == student.model.config.vocab_size:
            rows["head"] = inputs[0].shape[1]

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        student.losses(
            [Example("waiting", prompt, [40, 41, 42]), Example("waiting", prompt, [50, 51])], models.terms()
        )
    assert rows == {"body": 30 + 2 + 1, "head": 5}


@pytest.mark.parametrize("lora", [{}, None])
def test_bfloat16_matmuls_keep_float32_weights(tiny, lora):
    wide, narrow = (models.student(tiny(), {"dtype": dtype}, lora=lora) for dtype in ("float32", "bfloat16"))
    assert is_packed(narrow.model)
    found, expected = (student.update(examples(), TERMS, 1e-3) for student in (narrow, wide))
    assert found == pytest.approx(expected, rel=0.05, abs=1e-6) and found != pytest.approx(expected, rel=1e-5)
    assert {weight.dtype for weight in narrow.weights.values()} == {torch.float32}
    assert narrow.engine().model.dtype == torch.bfloat16


def test_a_non_finite_gradient_behind_a_finite_loss_stops_before_the_update(tiny):
    student = adapted(tiny())
    before = {key: weight.clone() for key, weight in student.weights.items()}
    next(iter(student.weights.values())).register_hook(lambda gradient: gradient * torch.inf)
    with pytest.raises(FicError, match="gradient has the norm"):
        student.update(examples(), TERMS, 1e-3)
    assert all(torch.equal(student.weights[key], weight) for key, weight in before.items())


def test_a_sharpened_teacher_leaves_the_single_turn_term_at_zero(tiny):
    prompt, reply = [5, 6, 7], [8, 9]
    batch = [Example(term, prompt, reply, prompt) for term in ("distil", "retention")]
    losses = models.student(tiny()).losses(batch, models.terms(teacher_temperature=0.25))
    assert losses["retention"] == pytest.approx(0, abs=1e-6) and losses["distil"] > 1e-3
