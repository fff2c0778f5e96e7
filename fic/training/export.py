"""What a run ships: the adapter, and a model folder that differs from its source in the weights alone."""

import shutil
from dataclasses import replace
from pathlib import Path

import torch

from fic.models.source import ModelFiles
from fic.models.weights import load_plain
from fic.runs.files import atomic, remove
from fic.training.student import Student

_DESCRIPTIONS = (".json", ".jinja", ".txt", ".model", ".tiktoken")


def _copy_descriptions(source: Path, target: Path) -> None:
    """Byte for byte: a config that one version of transformers rewrites can mean less to another."""
    for file in [*source.iterdir(), *source.glob("additional_chat_templates/*")]:
        if file.suffix in _DESCRIPTIONS and not file.name.endswith(".index.json"):
            (target / file.relative_to(source)).parent.mkdir(exist_ok=True)
            shutil.copyfile(file, target / file.relative_to(source))


def export(student: Student, files: ModelFiles, folder: Path) -> None:
    remove(folder / "adapter")  # one with no model/ beside it may be of an earlier stage
    adapter = folder / "adapter" if student.whole is not student.model else None
    if adapter:
        config = student.whole.peft_config["default"]
        config.base_model_name_or_path, config.revision = files.name, files.revision
        config.target_modules = sorted(config.target_modules)
        with atomic(adapter) as scratch:
            student.whole.save_pretrained(scratch, save_embedding_layers=False)
            remove(scratch / "README.md")
    # From the source's own weights, which the student may hold in a narrower type.
    model = load_plain(replace(files, adapter=adapter), "auto", "cpu")
    if not adapter:
        with torch.no_grad():
            for name, weight in model.named_parameters():
                weight.copy_(student.weights[name])
    with atomic(folder / "model") as scratch:
        model.generation_config = type(model.generation_config)()  # saving refuses some that loading takes
        model.save_pretrained(scratch)
        remove(scratch / "generation_config.json")
        _copy_descriptions(files.folder, scratch)
