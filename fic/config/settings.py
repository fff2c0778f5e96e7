"""The recipe schema. Each key's docstring is its entry in docs/recipes.md."""

# ruff: noqa: RUF012  (pydantic copies each default)

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from fic.config.cluster import Parallel, Server, ServerName, Slurm
from fic.config.schema import Many, Settings, Share
from fic.core.extensions import is_code
from fic.core.records import Sampling

View = Literal["full", "concat", "sharded", "recap", "snowball", "revised"]
Baseline = Literal["wait", "user_turns", "rewrite", "go_on"]
Divergence = Literal["reverse_kl", "forward_kl", "jsd"]

BUDGET = 200
GRPO = "grpo"


def check_beta(beta: float) -> None:
    if not 0 < beta < 1:
        raise ValueError(
            f"beta must lie strictly between 0 and 1, not {beta}: at either end the Jensen-Shannon "
            "divergence is zero and trains nothing. Use forward_kl (beta near 0) or reverse_kl (near 1)"
        )


class Source(Settings):
    """Where tasks come from. A plain string stands for `path`."""

    path: str
    """A built-in name, a file, or a hub data set. A suite has its own `train`, `dev` and `test`."""
    suite: str | None = None
    """The audit suite that plays the items: a name, or `FILE.py:CLASS`. It needs no `path`."""
    limit: PositiveInt | None = None
    """Use the first so many items of each family."""
    family: str | None = None
    """Keep this family's items alone, and give it to items that name none."""
    question: str = "question"
    """The column that holds the single-turn request."""
    answer: str = "answer"
    """The column that holds the reference answer."""
    id: str = "task_id"
    """The column that holds the id."""
    join: str | None = None
    """A second file with the same ids, from which items take the keys that they lack."""
    sharder: str | None = None
    """For items without shards: `sentence`, `field`, a model or `FILE.py:NAME`. By default, `field` for
    records and `sentence` for text."""

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _suites_are_not_sharded(self) -> "Source":
        if self.suite and (self.join or self.sharder):
            raise ValueError("a suite's items are neither joined nor sharded, so leave out join and sharder")
        return self


class OwnFamily(Settings):
    """A task family of the user's own. Give exactly one of `function`, `exact` and `rubric`."""

    function: str | None = None
    """`FILE.py:NAME` or `MODULE:NAME`: takes the task's record and the reply, returns a score from 0 to 1."""
    exact: bool = False
    """Score 1 where the reply is the task's `answer`."""
    rubric: str | None = None
    """What the judge is to look for."""
    system: str | None = None
    """The family's system prompt."""
    open_ended: bool = False
    """Nothing shows when a task is complete, so the right reply is always the best answer so far."""

    @model_validator(mode="after")
    def _one_grader(self) -> "OwnFamily":
        if [bool(self.function), self.exact, bool(self.rubric)].count(True) != 1:
            raise ValueError("give exactly one of function, exact and rubric")
        return self


class Grading(Settings):
    judge: str | None = None
    """The model that grades `summary`, rubrics, and the replies in `policy`, `bias` and `elicit`."""
    databases: Path | None = None
    """The folder that holds `DB_ID/DB_ID.sqlite`."""
    timeout: PositiveFloat = 10
    """Seconds allowed to a reply's code or query."""
    sandbox: Literal["bubblewrap", "none"] = "bubblewrap"
    """Where a model's Python runs. `none` runs it with your own rights."""
    families: dict[str, OwnFamily] = {}
    """Your own task families, by name."""


class Data(Settings):
    train: Many[Source] = []
    """One source or a list of them: tasks, chat logs or a suite's items."""
    dev: Many[Source] | None = []
    """The items that choose the checkpoint. By default some of the training items; `null` takes the last."""
    test: Many[Source] = []
    """One source or a list of them. Chat logs and suites that are trained on need none."""
    overlap: Literal["refuse", "drop"] = "refuse"
    """`refuse` or `drop` training items whose content is in the test or development set."""
    vary: bool = True
    """In training, shuffle the shards after the first, and now and then give two in one turn."""
    check_shards: bool = False
    """Drop training items that the model does worse on as `concat` than as `full`. Uses the grader."""
    held_out: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """The share of a source held out for development, 128 items at most; and of chat logs, for testing."""

    @property
    def suites(self) -> list[str]:
        sources = [*self.train, *(self.dev or []), *self.test]
        return list(dict.fromkeys(source.suite for source in sources if source.suite))

    @field_validator("train", "dev", "test", mode="before")
    @classmethod
    def _built_in_items(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, list | tuple):
            return [cls._built_in_items(source, info) for source in given]
        return {"path": info.field_name, **given} if isinstance(given, dict) and given.get("suite") else given


class Chat(Settings):
    system: str | None = None
    """A system prompt that replaces the task family's, and goes before a suite's own."""
    template_args: dict[str, Any] = {}
    """Variables for the chat template, such as `enable_thinking`. They hold in every view."""
    context: PositiveInt | None = None
    """The most tokens in a conversation. By default, the model's own limit."""


class Compute(Settings):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where local models run: `cpu` or `cuda`."""
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    """`float32` or `bfloat16` matmuls. `auto` is bfloat16 where the hardware has instructions for it."""
    product: Literal["auto", "plain", "transposed", "half", "blocked"] = "auto"
    """The matmul kernel for CPU generation: `plain`, `transposed`, `half` or `blocked`. `auto` times them."""
    replies: PositiveInt = 128
    """The most replies that a local model generates at once."""
    cache_gib: PositiveFloat | None = None
    """The memory for the KV cache. Replies that do not fit in it wait."""
    pass_tokens: PositiveInt | None = None
    """Tokens in a micro-batch: 4096 on a GPU, 512 on a CPU (1024 in bfloat16). It sets memory, not
    results."""
    gradient_checkpointing: bool = False
    """Recompute every layer in the backward pass, for less memory."""
    device_gib: PositiveFloat | None = None
    """A device's memory, for `--dry-run`. By default this machine's, or 80 if it lacks the job's GPUs."""
    requests: PositiveInt = 16
    """The most requests in flight to one server."""
    request_timeout: PositiveFloat = 600
    """Seconds allowed to one request to a server."""
    retries: NonNegativeInt = 8
    """Further tries after a server's transient fault."""
    vllm: str | None = None
    """vLLM generates the model's replies: `local` starts a server on each rank, or give a server's URL."""


class Lora(Settings):
    rank: PositiveInt = 16
    """The adapter's rank."""
    alpha: PositiveFloat = 32
    """The adapter's output is scaled by `alpha / rank`."""
    targets: Many[str] = []
    """Names of the layers to adapt. By default, the language model's linear layers but the output."""
    quantize: Literal["nf4"] | None = None
    """Hold the frozen linear layers in 4 bits (QLoRA)."""


class Sampled(Settings):
    temperature: NonNegativeFloat = 1.0
    """The sampling temperature; 0 is greedy."""
    top_p: Annotated[float, Field(gt=0, le=1)] = 1.0
    """Sample among the likeliest tokens that hold this much probability."""
    max_tokens: PositiveInt = 1000
    """The most tokens in a reply."""

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature, self.top_p, self.max_tokens)


class Training(Sampled):
    epochs: PositiveFloat = 1
    """Conversations to learn from, for each training item."""
    conversations: PositiveInt | None = None
    """Their number outright, in place of `epochs`."""
    round: PositiveInt = 64
    """Rollouts generated at once, before the updates on them. A multiple of `batch`."""
    batch: PositiveInt = 8
    """Conversations in one update."""
    learning_rate: PositiveFloat = 3e-5
    """AdamW's peak rate. It rises over the first twentieth of the updates, then falls in a line."""
    single_turn_share: Share = 0.25
    """The share of conversations whose single-turn prompt is trained on too."""
    choice_weight: NonNegativeFloat = 0.5
    """The weight of the term that teaches a reply to begin as a question while something is missing."""
    answer_weight: PositiveFloat = 4.0
    """How many times more it weighs not to ask once all is said. Never answering costs more than a guess."""

    def count(self, items: int) -> int:
        return self.conversations or math.ceil(self.epochs * items)

    def checkpoints(self, items: int, every: int) -> int:
        return math.ceil(self.count(items) / self.batch / every) if items else 0

    @model_validator(mode="after")
    def _whole_batches(self) -> "Training":
        if self.round % self.batch:
            raise ValueError(f"round ({self.round}) must be a multiple of batch ({self.batch})")
        return self


class WarmStart(Training):
    temperature: NonNegativeFloat = 0.0
    """The temperature at which the frozen model generates its questions and answers."""
    questions: Literal["model", "templates"] = "templates"
    """`templates` or `model`. A model's question that leaks a missing fact gives way to a template."""
    best_of: PositiveInt = 1
    """Keep the best of so many answers. Above 1 this uses the grader, and the results say so."""
    multi_turn: bool = True
    """`false` trains on the same answers in one turn only, as a control."""

    @model_validator(mode="after")
    def _answers_differ(self) -> "WarmStart":
        if self.best_of > 1 and self.temperature == 0:
            raise ValueError("best_of above 1 needs a temperature above 0, or every answer is the same")
        return self


class Distil(Training):
    choice_weight: NonNegativeFloat = 0.05
    """As in the warm start, at every turn of the student's own conversations. It needs a warm start."""
    views: Annotated[Many[Literal["sharded", "revised"]], Field(min_length=1)] = ["sharded"]
    """The conversations that the student plays; each draws one of these: `sharded`, `revised`."""
    user: str | None = None
    """Who gives the shards in `sharded`: a model or `FILE.py:NAME`. By default they are given verbatim."""
    method: str | None = None
    """`FILE.py:CLASS`: your own subclass of `fic.methods.Distillation`."""
    loss: str | None = None
    """`FILE.py:NAME`: your own `NAME(student_logits, teacher_logits, tokens)`, in place of `divergence`."""
    divergence: Divergence = "forward_kl"
    """`forward_kl`, `reverse_kl` or `jsd`."""
    beta: float = 0.5
    """The teacher's weight in the mixture of `jsd`."""
    on_policy: bool = False
    """`true` has the student generate the reply that is scored, in place of the teacher."""
    every_turn: bool = False
    """Distil each turn, against the shards so far. Open-ended tasks always are."""
    teacher_view: Literal["full", "concat"] = "full"
    """What the teacher reads once the task is complete: `full` or `concat`."""
    teacher_temperature: PositiveFloat = 1.0
    """Divides the teacher's logits, except in the single-turn term. Below 1 it sharpens them."""
    teacher_decay: Annotated[float, Field(ge=0, le=1)] = 1.0
    """Below 1 the teacher is a moving average of the student, and keeps this share of itself an update."""
    skip_teacher_failures: bool = False
    """Skip items where the teacher scores 0, or less than the student. This uses the grader."""
    failures_only: bool = False
    """Audit the suites' training items first. Where the model failed, train by SFT on replies of the teacher
    that the suite's grader passes."""
    best_of: PositiveInt = 4
    """With `failures_only`, the teacher's most tries at such a reply."""
    retention_weight: NonNegativeFloat = 1.0
    """*a*: the weight of the divergence on single-turn prompts."""
    waiting_weight: NonNegativeFloat = 1.0
    """*b*: multiplies the terms that keep the waiting: those on the choice, and the rehearsal."""
    waiting_share: Share = 0.0
    """Warm-start conversations whose questions are rehearsed, for each conversation that is distilled."""

    @property
    def teacher_generates(self) -> bool:
        return bool(self.method) or self.skip_teacher_failures or self.failures_only or not self.on_policy

    @property
    def teacher_sampling(self) -> Sampling:
        return Sampling(self.temperature * self.teacher_temperature, self.top_p, self.max_tokens)

    @model_validator(mode="after")
    def _beta_trains(self) -> "Distil":
        check_beta(self.beta)
        return self


class Grpo(Settings):
    group: Annotated[int, Field(ge=2)] = 4
    """Conversations on one item whose rewards are compared."""
    batch: PositiveInt = 4
    """Groups in one update, and at most one for each item."""
    learning_rate: PositiveFloat = 3e-4
    """AdamW's peak rate. It rises over the first twentieth of the updates, then falls in a line."""
    kl_weight: NonNegativeFloat = 0.04
    """The weight of the KL divergence from the frozen generator."""
    repetition_weight: NonNegativeFloat = 0.5
    """The reward loses this much times the share of the user's word trigrams that are repeats."""
    partial_credit: Share = 0.5
    """A finding earns 1. A near miss earns this much times its closeness."""
    temperature: PositiveFloat = 0.7
    """The generator's sampling temperature."""
    max_tokens: PositiveInt = 80
    """The most tokens in the generator's message."""
    lora: Lora = Lora()


class Eval(Sampled):
    views: Annotated[Many[View], Field(min_length=1)] = ["full", "concat", "sharded"]
    """Any of `full`, `concat`, `sharded`, `recap`, `snowball` and `revised`."""
    samples: PositiveInt = 1
    """Conversations for each item and view."""
    limit: PositiveInt | None = None
    """Measure the first so many items of each family."""
    preset: Literal["published"] | None = None
    """`published`: `user` also labels and extracts, and `samples` defaults to 10."""
    user: str | None = None
    """The model that plays the user, or for tasks `FILE.py:NAME`. By default shards are given verbatim, and
    suites use templates."""
    turns: Annotated[int, Field(gt=0, le=1000)] | None = None
    """The user's turns in a conversation of `policy`, `bias` or `elicit`. By default, the suite's own."""
    budget: PositiveInt = BUDGET
    """The most replies that one search of `elicit` may ask of the model."""
    labeller: str | None = None
    """The model that labels replies. By default, rules."""
    extractor: str | None = None
    """The model that picks the answer out of a reply. By default, rules."""
    baselines: Many[Literal["recap", "snowball", Baseline]] = []
    """Measured on the base model: `recap`, `snowball`, `wait`, `user_turns`, `rewrite`, `go_on`."""
    divergences: NonNegativeInt = 4
    """Conversations of each family and stage with per-token divergences in the report. For a local model."""

    @property
    def probing(self) -> dict[str, int]:
        """How hard a suite presses, where that is not the default."""
        return self.model_dump(include={"turns", "budget"}, exclude_defaults=True)

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("preset") != "published":
            return given
        if not (user := given.get("user")) or is_code(str(user)):
            raise ValueError("the published preset needs a model as the user (eval.user, or --user)")
        return {
            "samples": 10,
            **given,
            **{role: given.get(role) or user for role in ("labeller", "extractor")},
        }


class Retention(Settings):
    tasks: Many[str] = []
    """lm-eval tasks on which to score the base and the trained model."""
    include_path: Path | None = None
    """A folder of your own lm-eval task definitions."""
    limit: PositiveInt | None = None
    """Score the first so many items of each task."""
    fewshot: NonNegativeInt | None = None
    """Examples in each prompt. By default, the task's own number."""
    chat_template: bool = True
    """Put the prompts through the model's chat template."""


class Checkpoints(Settings):
    every: PositiveInt = 50
    """Updates between checkpoints, each measured on `data.dev`. The end of a stage always has one."""
    keep: PositiveInt = 2
    """How many of a stage's latest checkpoints to keep, beside its best."""


class Recipe(Settings):
    model: str
    """A hub id, a folder, or `tiny` for a random model made on the spot."""
    seed: int = 0
    """Every random choice derives from it."""
    data: Data = Data()
    chat: Chat = Chat()
    lora: Lora | None = Lora()
    """`null` fine-tunes every weight."""
    warm_start: WarmStart | None = WarmStart()
    """`null` skips the warm start."""
    distil: Distil | None = Distil()
    """`null` skips distillation."""
    grpo: Grpo | None = None
    """`{}`, or any of its keys, adds `grpo` to `elicit`'s searches. It trains `eval.user`."""
    eval: Eval = Eval()
    grading: Grading = Grading()
    retention: Retention = Retention()
    compute: Compute = Compute()
    checkpoints: Checkpoints = Checkpoints()
    merge: bool = True
    """`false` exports `adapter/` alone, with no merged `model/`."""
    trackers: Many[Literal["tensorboard", "wandb"]] = []
    """Where else the training metrics and the results go: `tensorboard`, `wandb`."""
    parallel: Parallel = Parallel()
    slurm: Slurm = Slurm()
    servers: dict[ServerName, Server] = {}
    """Servers that the run starts, awaits and stops, by name."""

    @property
    def trains(self) -> bool:
        return bool(self.warm_start or self.distil)

    @property
    def asks_for_grpo(self) -> bool:
        sources = [*self.data.train, *(self.data.dev or []), *self.data.test]
        return bool(self.grpo) or any(s.suite == "elicit" and s.family == GRPO for s in sources)

    @property
    def code(self) -> dict[str, str]:
        """The keys that name the user's own Python."""
        named = {"eval.user": self.eval.user}
        named |= {f"distil.{key}": getattr(self.distil, key, None) for key in ("user", "method", "loss")}
        named |= {
            f"grading.families.{name}.function": f.function for name, f in self.grading.families.items()
        }
        for split in ("train", "dev", "test"):
            for number, source in enumerate(getattr(self.data, split) or []):
                named |= {
                    f"data.{split}.{number}.{key}": getattr(source, key) for key in ("sharder", "suite")
                }
        return {key: spelling for key, spelling in named.items() if spelling and is_code(spelling)}

    @model_validator(mode="after")
    def _has_an_export(self) -> "Recipe":
        if not (self.merge or self.lora):
            raise ValueError("merge=false exports the adapter alone, and with lora=null there is none")
        return self
