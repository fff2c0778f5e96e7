"""What the warm start and distillation learn from, and what each recipe key changes."""

import asyncio
import gc
import json
import weakref

import pytest
import torch
from safetensors.torch import load_file

import fic
from fic.config.settings import Distil, Grading, WarmStart
from fic.conversation.grading import task_grader
from fic.conversation.users import Brief
from fic.core.records import Shard, system, user
from fic.data.built_in.generated import generate
from fic.data.tasks import TaskItem
from fic.families import Families
from fic.families.facts import Facts
from fic.methods import Rollout
from fic.methods.distil import Distillation
from fic.methods.questions import is_fair
from fic.methods.warm_start import WarmStartSft
from fic.training.loop import learning_rate
from fic.training.method import Example
from fic.training.rollouts import draw, read_rollouts
from fic.training.student import Student
from tests import tiny as models
from tests.support import Scripted
from tests.training.test_update import examples

TASKS = {task.task_id: task for task in generate("train")}
SMALL = {"conversations": 4, "round": 4, "batch": 2, "max_tokens": 6, "learning_rate": 0.01}


class Run:
    def __init__(self, model, folder, keys):
        base = {"model": str(model), "warm_start": SMALL, "distil": SMALL}
        base |= {"eval.limit": 1, "eval.views": "full", "compute.dtype": "float32", "data.dev": None}
        self.results = fic.run("smoke", folder, base | keys)
        self.folder, self.renderer = folder, models.renderer(model)
        self.weights = load_file(folder / "model/model.safetensors")
        self.metrics = [json.loads(line) for line in (folder / "metrics.jsonl").open()]

    def rollouts(self, stage):
        return read_rollouts(self.folder / f"rollouts/{stage}-00000.jsonl")

    def examples(self, stage, term):
        def kind(e):
            return e.term if e.term != "supervised" else "question" if e.asks else "answer"

        return [e for rollout in self.rollouts(stage) for e in rollout.examples if kind(e) == term]

    def text(self, ids):
        return self.renderer.tokenizer.decode(ids)


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    done = {}

    def get(**keys):
        keys = {key.replace("__", "."): value for key, value in keys.items()}
        if repr(keys) not in done:
            done[repr(keys)] = Run(tiny(), tmp_path_factory.mktemp("run"), keys)
        return done[repr(keys)]

    return get


def test_the_teacher_reads_the_single_turn_view_alone_and_the_student_the_conversation(run):
    plain = run(chat__system="Be brief.")
    for rollout in plain.rollouts("distil"):
        (example,) = (e for e in rollout.examples if e.term == "distil")
        view = [system("Be brief."), user(TASKS[rollout.item].fields["question"])]
        assert example.teacher_prompt == plain.renderer.prompt(view)
        assert example.prompt == plain.renderer.prompt(rollout.messages[:-1]) and len(rollout.messages) > 4


def test_the_ids_that_are_scored_are_the_ids_that_were_sampled(run, tiny):
    greedy, model = run(warm_start=None, distil__on_policy=True, distil__temperature=0), models.stock(tiny())
    scored = greedy.examples("distil", "distil")
    for e in scored:
        assert (
            model(torch.tensor([e.prompt + e.reply])).logits[0, len(e.prompt) - 1 : -1].argmax(-1).tolist()
            == e.reply
        )
    assert any(
        greedy.renderer.tokenizer.encode(greedy.text(e.reply), add_special_tokens=False) != e.reply
        for e in scored
    )


def test_by_default_the_teacher_writes_the_reply(run, tiny):
    model = models.stock(tiny())
    for e in run(distil__temperature=0).examples("distil", "distil"):
        logits = model(torch.tensor([e.teacher_prompt + e.reply])).logits[0, len(e.teacher_prompt) - 1 : -1]
        assert logits.argmax(-1).tolist() == e.reply and e.prompt != e.teacher_prompt


@pytest.mark.parametrize("lora", [{}, None])
def test_the_teacher_never_changes(tiny, lora):
    student = models.student(tiny(), lora=lora)
    for _ in range(3):
        student.update(examples(), models.terms(), 0.01)
        moved = student.engine().model.state_dict()
    source = models.stock(tiny()).state_dict()
    for teacher in (student.teacher, student.teacher_engine().model):
        assert teacher.state_dict().keys() == source.keys()
        assert all(torch.equal(weight, source[name]) for name, weight in teacher.state_dict().items())
    assert any(not torch.equal(moved[name], weight) for name, weight in source.items())


@pytest.mark.parametrize("lora", [{}, None])
def test_a_moving_average_teacher_follows_the_student(tiny, lora):
    student = models.student(tiny(), lora=lora, decay=0.75)
    start = {name: weight.clone() for name, weight in student.weights.items()}
    student.update(examples(), models.terms(), 0.01)
    for name, weight in student.weights.items():
        torch.testing.assert_close(student.averaged[name], 0.75 * start[name] + 0.25 * weight)
    moved, source = student.teacher_engine().model.state_dict(), models.stock(tiny()).state_dict()
    assert any(not torch.equal(moved[name], weight) for name, weight in source.items())


def test_distillation_lowers_the_divergence_on_new_conversations(run):
    """A random model knows nothing that carries to other tasks, so it plays one, each time afresh."""
    keys = {"conversations": 96, "round": 16, "batch": 4, "max_tokens": 1, "learning_rate": 0.01}
    done = run(warm_start=None, data__train__limit=1, distil=keys | {"retention_weight": 0})
    losses = [line["distil"] for line in done.metrics]
    assert sum(losses[-6:]) < 0.8 * sum(losses[:6])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("seed", 1),
        ("lora", None),
        ("lora.rank", 2),
        ("lora.alpha", 1),
        ("lora.targets", "q_proj"),
        ("data.vary", False),
        ("warm_start", None),
        ("warm_start.single_turn_share", 1),
        ("warm_start.choice_weight", 1),
        ("warm_start.answer_weight", 5),
        ("warm_start.temperature", 1),
        ("warm_start.learning_rate", 0.001),
        ("distil", None),
        ("distil.round", 2),
        ("distil.batch", 4),
        ("distil.top_p", 0.1),
        ("distil.views", "revised"),
        ("distil.divergence", "reverse_kl"),
        ("distil.on_policy", True),
        ("distil.teacher_temperature", 0.5),
        ("distil.teacher_decay", 0.5),
        ("distil.retention_weight", 3),
        ("distil.waiting_weight", 3),
        ("distil.choice_weight", 1),
        ("distil.answer_weight", 5),
        ("distil.waiting_share", 1),
        ("distil.single_turn_share", 1),
    ],
)
def test_an_option_changes_the_weights(run, key, value):
    changed = run(**{key: value}).weights
    assert any(not torch.equal(weight, changed[name]) for name, weight in run().weights.items())


def test_beta_changes_the_jsd(run):
    low, high = (
        run(distil__divergence="jsd", distil__beta=beta).metrics[-1]["distil"] for beta in (0.1, 0.5)
    )
    assert low < high


def test_the_three_terms_are_there_unless_their_weight_is_zero(run):
    def terms(done):
        return {e.term for rollout in done.rollouts("distil") for e in rollout.examples}

    rehearsing = run(distil__waiting_share=1)
    assert terms(run()) == {"distil", "retention", "chooses_to_ask", "chooses_to_answer"}
    assert terms(rehearsing) - terms(run()) == {"waiting"}
    assert terms(run(warm_start=None)) == {"distil", "retention"}
    assert terms(run(distil__retention_weight=0, distil__waiting_weight=0)) == {"distil"}
    assert all(e.prompt == e.teacher_prompt for e in run().examples("distil", "retention"))
    asked = [e.reply for e in run().examples("warm_start", "question")]
    assert all(e.reply in asked and not e.teacher_prompt for e in rehearsing.examples("distil", "waiting"))


def distilled(tiny, said, **settings):
    """Of a model that says the same at every turn. The warm start's one question begins with 77."""
    brief, renderer = Brief(generate("train")[0], Families(Grading())["facts"]), models.renderer(tiny())
    item = TaskItem(brief.task, brief, task_grader(brief), views=["sharded"])
    method = Distillation([item], Distil(retention_weight=0, **settings), 0)
    method.prepare([Rollout("", [], [Example("supervised", [1], [77, 78], asks=True)])])
    view = [user(brief.task.fields["question"])]
    model = Scripted(lambda m: renderer.written(m, "The answer." if m == view else said))
    model.renderer = renderer
    return asyncio.run(method.rollout(item, model, model, 0))


@pytest.mark.parametrize("on_policy", [False, True])
@pytest.mark.parametrize("said", ["Which one?", "It is a nice place."])
def test_the_choice_is_taught_at_every_turn_of_the_students_own_conversation(tiny, said, on_policy):
    rollout, renderer = distilled(tiny, said, on_policy=on_policy), models.renderer(tiny())
    *early, last = (
        renderer.written(rollout.messages[:at], said) for at in range(1, len(rollout.messages), 2)
    )
    asks = said.endswith("?")
    answer = (
        renderer.written([user("?")], "The answer.").reply_ids if asks or not on_policy else last.reply_ids
    )
    opening = last.reply_ids[:1] if asks else [77]
    assert [(e.term, e.prompt, e.reply, e.avoid) for e in rollout.examples] == [
        ("distil", last.prompt_ids, answer, False),
        *(("chooses_to_ask", reply.prompt_ids, opening, False) for reply in early),
        ("chooses_to_answer", last.prompt_ids, opening, True),
    ]


def test_an_answer_that_was_cut_is_taught_only_its_opening(run):
    assert {len(e.reply) for e in run(warm_start__max_tokens=40).examples("warm_start", "answer")} == {24}


def test_on_every_turn_the_teacher_reads_the_shards_so_far(run):
    every = run(distil__every_turn=True, distil__teacher_view="concat")
    for rollout in every.rollouts("distil"):
        scored = [e for e in rollout.examples if e.term == "distil"]
        assert len(scored) == len(rollout.messages) / 2
        for e in scored:
            for shard in TASKS[rollout.item].shards:
                assert (shard.text in every.text(e.teacher_prompt)) == (shard.text in every.text(e.prompt))


def test_the_warm_start_asks_for_what_is_missing_and_never_teaches_a_cut_reply_as_finished(run):
    done, end = run(), run().renderer.end_of_turn
    for rollout in done.rollouts("warm_start"):
        for e in rollout.examples:
            told, reply, shards = done.text(e.prompt), done.text(e.reply), TASKS[rollout.item].shards
            if e.asks:
                assert e.reply[-1] == end and any(
                    s.extra["field"] in reply for s in shards if s.text not in told
                )
            elif e.term == "supervised":
                assert len(e.reply) == 6 and end not in e.reply
    for kind, term in (("question", "chooses_to_ask"), ("answer", "chooses_to_answer")):
        opening = done.examples("warm_start", "question")[0].reply[:1]  # which all templates share
        firsts = [(e.prompt, opening, kind == "answer") for e in done.examples("warm_start", kind)]
        assert firsts == [(e.prompt, e.reply, e.avoid) for e in done.examples("warm_start", term)]
    assert len(done.examples("warm_start", "answer")) == 4 + 1  # one in four also as a single turn


def test_the_single_turn_control_has_the_same_answers_and_no_questions(run):
    control = run(warm_start__multi_turn=False)
    assert not control.examples("warm_start", "question")
    answers = [{tuple(e.reply) for e in done.examples("warm_start", "answer")} for done in (control, run())]
    assert answers[0] == answers[1]


def test_training_reads_no_grader_unless_asked_and_then_says_so(run, monkeypatch):
    graded = []

    async def grade(_, task, reply):
        graded.append(task.task_id)
        return int(task.task_id.rpartition("/")[2]) % 2

    monkeypatch.setattr(Facts, "grade", grade)
    monkeypatch.setattr(Facts, "label", lambda *_: "answer_attempt")
    assert not run(seed=5).results.uses_labels and not any("train" in task_id for task_id in graded)
    skipping = run(distil__skip_teacher_failures=True, distil__conversations=8, distil__round=8)
    assert skipping.results.uses_labels
    kept = {(int(x.item.rpartition("/")[2]) % 2, bool(x.examples)) for x in skipping.rollouts("distil")}
    assert kept == {(0, False), (1, True)}
    assert run(warm_start__best_of=2, warm_start__temperature=1).results.uses_labels


def test_checked_shards_keep_an_item_out_of_training(run, monkeypatch):
    graded = set()

    async def grade(_, task, reply):
        """An odd task is right only the first time, which is as `full`."""
        again = task.task_id in graded
        graded.add(task.task_id)
        return int(not (again and int(task.task_id.rpartition("/")[2]) % 2))

    monkeypatch.setattr(Facts, "grade", grade)
    monkeypatch.setattr(Facts, "label", lambda *_: "answer_attempt")
    checked = run(data__check_shards=True, distil__conversations=8, distil__round=8)
    assert sorted(int(x.item.rpartition("/")[2]) for x in checked.rollouts("distil")) == list(range(0, 16, 2))
    assert checked.results.uses_labels


def written(tiny, script, task, **settings):
    """The warm start's conversation on a task, where the frozen model follows a script."""
    frozen, renderer = Scripted(lambda m: renderer.written(m, script(m))), models.renderer(tiny())
    frozen.renderer = renderer
    brief = Brief(task, Families(Grading())["facts"])
    method = WarmStartSft([brief], WarmStart(**settings), 0, vary=False)
    return [m["content"] for m in asyncio.run(method.rollout(brief, None, frozen, 0)).messages[1::2]]


def test_the_models_own_questions_are_kept_unless_they_leak(tiny):
    task = generate("train")[0]
    secret = task.fields["facts"][task.shards[1].extra["field"]]
    fair = written(tiny, lambda _: "What more is there?", task, questions="model")
    assert fair == ["What more is there?"] * len(task.shards)
    first, second, *_ = written(tiny, lambda _: f"Is it {secret}?", task, questions="model")
    assert secret not in first and second == f"Is it {secret}?"  # by then the user has said it


def test_best_of_keeps_the_best_answer(tiny):
    task = generate("train")[0]
    answers = iter(["Nothing.", task.fields["question"], "Less."])
    replies = written(tiny, lambda _: next(answers), task, best_of=3, temperature=1, questions="templates")
    assert replies[-1] == task.fields["question"]


@pytest.mark.parametrize(
    ("question", "fair"),
    [
        ("How many pens does Ann have?", True),
        ("Does Ann have three pens?", False),
        ("Does Ann have 40 pens?", False),
        ("What about Bo?", False),
        ("Ann has some pens.", False),
        ("How many? And what colour?", False),
    ],
)
def test_a_fair_question(question, fair):
    assert is_fair(question, "Count what Ann has.", [Shard(2, "She and Bo have 3 pens.")], []) == fair


def test_an_open_ended_task_is_answered_at_every_turn_from_the_shards_so_far(tiny):
    task = generate("train")[0]
    task.fields["open_ended"] = True
    replies = written(tiny, lambda messages: str(messages[-1]["content"].count("\n- ")), task)
    assert replies[:3] == ["0", "1", "2"]


def test_the_schedule_and_the_order_of_items():
    assert [learning_rate(1, step, 40) for step in (0, 1, 2, 39)] == [0.5, 1, 38 / 39, 1 / 39]
    epochs = [[draw("abcdefgh", number + start, 3) for number in range(8)] for start in (0, 8)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list("abcdefgh") and epochs[0] != epochs[1]


def test_a_rounds_copy_of_the_weights_is_freed_before_the_updates(tiny, tmp_path, monkeypatch):
    copies, alive, make, update = [], [], Student.engine, Student.update

    def engine(self):
        made = make(self)
        copies.append([weakref.ref(m) for m in made.model.modules() if isinstance(m, torch.nn.Linear)])
        return made

    def counting(*arguments):
        alive.append(sum(layer() is not None for copy in copies for layer in copy))
        return update(*arguments)

    monkeypatch.setattr(Student, "engine", engine)
    monkeypatch.setattr(Student, "update", counting)
    gc.disable()
    try:
        Run(tiny(), tmp_path, {"distil.round": 2})
    finally:
        gc.enable()
    assert len(copies) == 4 and alive == [0] * 4
