"""The model card: an export's README.md, with the hub's metadata. `shareable` says what it may tell."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import EvalResult, ModelCard, ModelCardData

from fic.core.records import LM_EVAL, LOGS
from fic.core.seeds import digest
from fic.evaluation.wording import figure
from fic.runs import distributed
from fic.runs.files import write_text
from fic.runs.folder import earlier
from fic.runs.progress import log
from fic.runs.results import Results, Row
from fic.shipping import shareable
from fic.shipping.loading import Loading, loading_of

TAG = "fic"
TEMPLATE = Path(__file__).with_name("card.md.jinja")
SPLITS = {"train": "training", "dev": "development", "test": "test"}

_SIGNED = re.compile(r"(.*)<!-- fic (\w+) -->\n", re.S)
_OF_TASKS = ("score", "recovery", "retention")
_OF_LOGS = ("divergence", "preference", "logged_agreement", "needless_question_rate", "valid_tool_call_rate")
_NOT_OF_SUITES = re.compile(r".*(gain|_change|_tokens)|self_ratio|gap_closed|truncated_rate|overflow_rate")


def write_own_cards(run: Path, results: Results) -> None:
    """Into the `model/` and `adapter/` of a finished run. All ranks call it together."""
    *_, (stage, checkpoint) = results.checkpoints.items()

    def write() -> None:
        for folder in filter(Path.exists, (run / "model", run / "adapter")):
            write_card(folder, earlier(run), results, checkpoint, stage)

    distributed.first(write)


def write_card(
    folder: Path, provenance: dict[str, Any], results: Results, checkpoint: str, stage: str | None
) -> None:
    """The rows of `stage` are of this checkpoint. A card ends in its own digest, which shows an edit."""
    path = folder / "README.md"
    if path.exists():
        signed = _SIGNED.fullmatch(path.read_text(encoding="utf-8", errors="replace"))
        if not signed or signed[2] != digest(signed[1])[:16]:
            log.info("%s has been edited, and is left as it is.", path)
            return
    text = f"{str(_card(provenance, results, checkpoint, stage, loading_of(folder))).rstrip()}\n\n"
    write_text(path, f"{text}<!-- fic {digest(text)[:16]} -->\n")


def _card(
    provenance: dict[str, Any], results: Results, checkpoint: str, stage: str | None, adapter: Loading | None
) -> ModelCard:
    base, data = shareable.base_model(provenance), provenance["data"]
    name = f"{base.rpartition('/')[2]}-fic" if base else "fic-model"
    rows = shareable.rows(provenance, results.rows)
    after = [row for row in rows if row.stage == stage and _is_headline(row, rows)]
    metadata = ModelCardData(
        model_name=name,
        base_model=base,
        base_model_relation=base and ("adapter" if adapter else "finetune"),
        library_name="peft" if adapter else "transformers",
        pipeline_tag="text-generation",
        tags=[TAG, "conversational"],
        datasets=sorted({source["hub_id"] for source in data["train"] if source.get("hub_id")}) or None,
        eval_results=list(_eval_results(after)) or None,
    )
    return ModelCard.from_template(
        metadata,
        template_path=str(TEMPLATE),
        name=name,
        base=base,
        revision=provenance.get("hub_revision"),
        version=provenance.get("versions", {}).get("fic"),
        checkpoint=checkpoint,
        adapter=adapter,
        uses_labels=provenance.get("uses_labels"),
        scores=[_line(row, rows) for row in after],
        errors=results.errors,
        dev=[score for score in results.dev if score.checkpoint in ("base", checkpoint)],
        sources=[
            (use, shareable.source_name(source), source["items"])
            for split, use in SPLITS.items()
            for source in data.get(split, [])
        ],
        settings=yaml.safe_dump(shareable.settings(provenance), sort_keys=False).strip(),
    )


def _is_headline(row: Row, rows: list[Row]) -> bool:
    if row.value is None:
        return False
    if row.task == "all":  # of one family it repeats that family's rows
        families = {other.task for other in rows if other.view in ("full", "sharded")}
        return row.metric in _OF_TASKS and len(families - {"all"}) > 1
    if row.view == LM_EVAL:
        return row.metric != "retention"
    if row.task == LOGS:
        return row.metric in _OF_LOGS
    return (
        not _NOT_OF_SUITES.fullmatch(row.metric) if row.task in shareable.SUITES else row.metric in _OF_TASKS
    )


def _line(row: Row, rows: list[Row]) -> list[str]:
    """A row of the trained model, between the base model's and the paired change."""

    def cell(stage: str, metric: str) -> str:
        place = (stage, row.task, row.view, metric, getattr(row, "filter", None))
        found = (r for r in rows if (r.stage, r.task, r.view, r.metric, getattr(r, "filter", None)) == place)
        return next((figure(r) for r in found if r.value is not None), "")

    change = "gain" if row.metric == "score" else f"{row.metric}_change"
    figures = cell("base", row.metric), figure(row), cell(row.stage, change)
    return [row.task, row.view, _metric(row), *figures, str(row.n)]


def _metric(row: Row) -> str:
    chosen = getattr(row, "filter", "none")
    return row.metric if chosen == "none" else f"{row.metric} ({chosen})"


def _eval_results(rows: list[Row]) -> Iterator[EvalResult]:
    for row in rows:
        if row.value is not None and row.task != "all" and (row.metric == "score" or row.view == LM_EVAL):
            yield EvalResult(
                task_type="text-generation",
                dataset_type=row.task,
                dataset_name=f"{row.task}, {row.view}",
                dataset_config=row.view,
                metric_type=row.metric,
                metric_name=_metric(row),
                metric_value=round(row.value, 4),
            )
