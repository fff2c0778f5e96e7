"""What `import fic` offers, and the commands call."""

import asyncio
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from pathlib import Path
from typing import Any, TypeVar

from fic.conversation.loop import each
from fic.core.errors import Fault, FicError
from fic.core.records import JUDGE, Task
from fic.core.settings import Recipe, Source
from fic.evaluation.gap import change_rows, unpaired
from fic.evaluation.metrics import tally
from fic.runs.conversations import STAGES, read_conversations
from fic.runs.files import write_lines
from fic.runs.folder import earlier
from fic.runs.progress import log
from fic.runs.results import Results
from fic.stages import run as runner
from fic.stages.cluster import fetching, sweep
from fic.stages.cluster.launch import launch, orders_for
from fic.stages.cluster.submit import queue
from fic.stages.data import read_items, read_tasks, sharder_model
from fic.stages.dry_run import check_recipe
from fic.stages.plan import open_families
from fic.stages.recipes import build_recipe, read_recipe, shipped
from fic.stages.roles import Roles
from fic.stages.shard_check import check_shards
from fic.suites.loading import find_suite
from fic.tasks import public
from fic.tasks.records import TABLES, read_records
from fic.tasks.schema import identifier
from fic.tasks.yaml_files import SUFFIXES as YAML

T = TypeVar("T")
Overrides = Mapping[str, Any] | None


def _wait(work: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # a notebook's own loop is running in this thread
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, work).result()
    return asyncio.run(work)


def _run(recipe: Recipe, folder: Path) -> Results:
    orders = orders_for(recipe, folder)
    return launch(orders) if orders else _wait(runner.run(recipe, folder))


def _measuring(model: str, data: str | Path, overrides: Overrides) -> Recipe:
    tree = {"model": model, "data": {"test": str(data)}, "warm_start": None, "distil": None}
    return build_recipe(tree, overrides or {})


def _only_source(settings: Recipe) -> Source:
    if len(settings.data.test) != 1:
        raise FicError(f"data.test names {len(settings.data.test)} sources, and this command reads one.")
    if settings.data.test[0].suite:
        raise FicError("A suite's items have no shards, and are graded in conversation. See `fic audit`.")
    return settings.data.test[0]


def run(recipe: str | Path, out: str | Path, overrides: Overrides = None) -> Results:
    """Run a shipped recipe or a YAML file into the folder `out`. The same call again resumes."""
    return _run(read_recipe(recipe, overrides or {}), Path(out))


def dry_run(recipe: str | Path, out: str | Path | None = None, overrides: Overrides = None) -> str:
    """Check all that needs no weights, and give the plan as text."""
    return _wait(check_recipe(read_recipe(recipe, overrides or {}), Path(out) if out else None))


def evaluate(model: str | Path, data: str | Path, out: str | Path, overrides: Overrides = None) -> Results:
    """Measure a model's gap. The same call again asks only for what is missing."""
    return _run(_measuring(str(model), data, overrides), Path(out))


def audit(
    suite: str,
    model: str | Path,
    out: str | Path,
    data: str | Path | None = None,
    overrides: Overrides = None,
) -> Results:
    """Measure a model on a suite: on `data`, or on the built-in test items. The same call again resumes."""
    own = {"data.test.suite": suite, "eval.temperature": find_suite(suite).temperature}
    return evaluate(model, data or "test", out, {**own, **(overrides or {})})


def fetch(recipe: str | Path, overrides: Overrides = None) -> None:
    """Download every model and data set that a run of the recipe opens, or one public data set."""
    if recipe in (*public.DOWNLOADS, public.SPIDER) and recipe not in shipped():
        public.fetch(str(recipe))
    else:
        _wait(fetching.fetch(read_recipe(recipe, overrides or {})))


def submit(
    recipes: str | Path | Sequence[str | Path],
    out: str | Path,
    overrides: Overrides = None,
    seeds: Sequence[int] = (),
    site: str | Path | None = None,
) -> str:
    """Queue a recipe on Slurm, and give the job's id. Several recipes, or `seeds`, make a job array."""
    names = [recipes] if isinstance(recipes, str | Path) else recipes
    return _wait(queue(sweep.runs(names, Path(out), overrides or {}, seeds, site), Path(out)))


def shard(data: str | Path, out: str | Path, overrides: Overrides = None, check: str | None = None) -> str:
    """Write `data` as sharded tasks, and say how many were kept and dropped.

    With the model `check`, items that it does worse on as `concat` than as `full` are dropped too.
    """
    settings, out = _measuring("", data, overrides), Path(out)
    if out.is_dir() or out.resolve() == Path(data).resolve():
        raise FicError(
            f"{out} is {'a folder' if out.is_dir() else 'the input'}. Name a new file for the tasks."
        )

    if out.suffix.lower() in (".gz", ".parquet", *TABLES, *YAML):
        raise FicError(f"{out} would hold plain JSON Lines, which its name belies. Let it end in .jsonl.")

    async def work(source: Source) -> str:
        async with aclosing(Roles(settings.chat, settings.compute)) as roles:
            checker = roles.subject(check) if check else None
            items = await read_items(source, roles.get(sharder_model(source)), settings.seed)
            await items.finish(settings.seed, settings.eval.max_tokens)
            if checker and not items.are_logs:
                families = open_families(settings.grading, roles)
                for task in items.tasks:
                    families[task.family].check(task)
                await check_shards(items, checker, families, settings.eval.sampling, settings.eval.samples)
        write_lines(out, (task.record() for task in items.tasks))
        return items.summary()

    return _wait(work(_only_source(settings)))


def grade(data: str | Path, replies: str | Path, overrides: Overrides = None) -> list[dict[str, Any]]:
    """A `{task_id, score}` for each `{task_id, reply}`. One lost to a fault has no score, and an `error`."""
    settings = _measuring("", data, overrides)
    tasks = {task.task_id: task for task in read_tasks(_only_source(settings))}
    jobs = []
    for where, record in read_records(Path(replies)):
        if lacking := [key for key in ("task_id", "reply") if key not in record]:
            raise FicError(f"{where}: there is no '{lacking[0]}'. Each line needs a task_id and a reply.")
        task_id, reply = identifier(where, record["task_id"], -1), record["reply"]
        if task_id not in tasks:
            raise FicError(f"{where}: {data} has no task '{task_id}'. Its first is '{next(iter(tasks))}'.")
        if isinstance(reply, list | dict):
            raise FicError(f"{where}: the reply must be text.")
        jobs.append((record["task_id"], tasks[task_id], "" if reply is None else str(reply)))

    async def work() -> list[dict[str, Any]]:
        async def one(job: tuple[Any, Task, str]) -> dict[str, Any]:
            task_id, task, reply = job
            try:
                return {"task_id": task_id, "score": await families[task.family].grade(task, reply)}
            except Fault as fault:
                return {"task_id": task_id, "score": None, "error": str(fault)}

        async with aclosing(Roles(settings.chat, settings.compute)) as roles:
            families = open_families(settings.grading, roles)
            for task in {task.task_id: task for _, task, _ in jobs}.values():
                families[task.family].check(task)
            return await each(one, jobs)

    return _wait(work())


def compare(old: str | Path, new: str | Path, out: str | Path | None = None) -> Results:
    """The last stage of `new` less that of `old`, paired on the items that both folders hold."""
    if out and earlier(Path(out)):
        raise FicError(f"{out} holds a run, whose results would be overwritten. Name another folder.")
    sides = []
    for folder in (Path(old), Path(new)):
        if not (stages := tally(c for c in read_conversations(folder) if c.view != JUDGE)):
            raise FicError(
                f"{folder} holds no conversations. Name a folder of `fic run`, `fic eval` or `fic audit`."
            )
        if not ((folder / "results.json").exists() and Results.read(folder).finished):
            raise FicError(f"The run in {folder} is not finished. Give its command again, and then compare.")
        last = max(stages, key=STAGES.index)
        sides.append((last, stages[last], earlier(folder).get("protocol", {})))
    (_, before, old_protocol), (stage, after, new_protocol) = sides
    rows = change_rows(stage, before, after)
    if not any(row.n for row in rows):
        raise FicError(f"{old} and {new} hold no item in the same view. Measure both on the same data.")
    for side, cells, others in ((old, before, after), (new, after, before)):
        if alone := unpaired(cells, others):
            log.warning("Left out, as only %s holds them: %s.", side, alone)
    for protocol in (old_protocol, new_protocol):
        prompts = protocol.get("system_prompt", {})
        protocol["system_prompt"] = {row.task: prompts.get(row.task) for row in rows}
    if differing := [k for k in old_protocol | new_protocol if old_protocol.get(k) != new_protocol.get(k)]:
        log.warning("The two were measured under protocols that differ in: %s.", ", ".join(differing))
    results = Results(rows=rows)
    if out:
        results.write(Path(out))
    return results
