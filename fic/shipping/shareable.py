"""What may be told of a run to anyone: numbers, and names that fic or the hub defines.

Each function lists what passes, so that a new recipe key or kind of source is withheld until it is added.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

from fic import families, suites
from fic.config.settings import Recipe
from fic.core.records import JUDGE, LM_EVAL, LOGS
from fic.data.built_in.public import DOWNLOADS
from fic.data.readers.sources import GENERATED
from fic.evaluation.gates import METRICS
from fic.runs.results import Row

WITHHELD = "withheld"
SECTIONS = {"seed", "chat", "lora", "warm_start", "distil", "eval"}
SUITES = {suite.name for suite in suites.BUILT_IN}
KNOWN_METRICS = {*METRICS, "acc", "acc_norm", "exact_match"}
HELD_OUT = " (held out)"


def _choices(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from schema.get("enum", [schema["const"]] if "const" in schema else [])
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        yield from _choices(part)


@cache
def _fixed_words() -> frozenset[str]:
    """The values that the recipe's keys offer to choose from."""
    return frozenset(_choices(Recipe.model_json_schema()))


def _without_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_text(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_without_text, value))
    return WITHHELD if isinstance(value, str) and value not in _fixed_words() else value


def settings(provenance: dict[str, Any]) -> dict[str, Any]:
    """The sections that shape the training and the scores, as the run stored them."""
    stored = provenance["recipe"]
    shown = _without_text({key: value for key, value in stored.items() if key in SECTIONS})
    if stored["lora"] and provenance.get("model_is_adapter"):  # it trained on in its own shape
        shown["lora"] = {k: v for k, v in shown["lora"].items() if k not in ("rank", "alpha", "targets")}
    elif stored["lora"]:  # the names of the model's layers
        shown["lora"]["targets"] = stored["lora"]["targets"]
    if (stored["distil"] or {}).get("loss"):  # it replaces the divergence
        shown["distil"] = {k: v for k, v in shown["distil"].items() if k not in ("divergence", "beta")}
    # The keys inside a template's variable are the user's words too.
    variables = shown["chat"]["template_args"]
    variables.update({name: WITHHELD for name, value in variables.items() if isinstance(value, dict | list)})
    return shown


def base_model(provenance: dict[str, Any]) -> str | None:
    """Its id on the hub. A folder has none."""
    return provenance["model"] if provenance.get("hub_revision") else None


def source_name(source: dict[str, Any]) -> str:
    """`source` is an entry of the provenance's `data`."""
    path, suite = source["path"], source.get("suite")
    if path.endswith(HELD_OUT):
        return "held out of the training data"
    if suite in SUITES and path in ("train", "dev", "test"):
        return f"fic's `{suite}` suite, `{path}` items"
    if path in GENERATED or path in DOWNLOADS:
        return f"fic's `{path}`"
    if source.get("hub_id"):
        return f"`{source['hub_id']}`"
    return "private chat logs" if LOGS in source["families"] else "private data"


def rows(provenance: dict[str, Any], found: list[Row]) -> list[Row]:
    """Without breakdowns. The user's own families, suites and lm-eval tasks are numbered, not named."""
    public_benchmarks = not provenance["recipe"]["retention"]["include_path"]
    built_in = {"all", LOGS, *families.BUILT_IN, *SUITES}
    numbers: dict[tuple[str, str], int] = {}
    shown = []
    for row in found:
        is_benchmark = row.view == LM_EVAL
        if row.view == JUDGE or (row.model_extra and not is_benchmark):
            continue
        if public_benchmarks if is_benchmark else row.task in built_in:
            shown.append(row)
        elif row.metric in KNOWN_METRICS:
            number = numbers.setdefault((row.task, getattr(row, "filter", "")), len(numbers) + 1)
            figures = row.model_dump(include=set(Row.model_fields))
            shown.append(Row.model_validate(figures | {"task": f"private-{number}"}))
    return shown
