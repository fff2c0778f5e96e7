"""The part of sharding that needs a model, and `tasks/`, where a run stores its tasks."""

from pathlib import Path

from fic.config.settings import Recipe
from fic.data.shard_check import check_shards
from fic.data.splits import Splits
from fic.families import Families
from fic.models.named import NamedModel
from fic.runs.files import is_among, write_lines
from fic.runs.folder import files_read


async def prepare(
    data: Splits, model: NamedModel, families: Families, recipe: Recipe, folder: Path
) -> Splits:
    store, sampling = folder / "tasks", recipe.eval.sampling
    for parts, whole in ((data.test, True), (data.dev, False), (data.train, False)):
        for part in parts:
            await part.finish(recipe.seed, (recipe.distil or recipe.eval).max_tokens, store, whole)
    for part in data.train:
        if recipe.data.check_shards and not part.source.suite:
            await check_shards(part, model, families, sampling, recipe.eval.samples, store)
    for split in ("train", "dev", "test"):
        if (tasks := data.tasks(split)) and not is_among(
            path := store / f"{split}.jsonl", files_read(recipe)
        ):
            write_lines(path, (task.record() for task in tasks))
    return data
