"""What a run ships: the adapter, and a model folder that differs from its source in the weights alone."""

import shutil
from pathlib import Path

from fic.models.source import ModelFiles
from fic.models.weights import load_plain, without_deepspeed
from fic.runs import team
from fic.runs.files import atomic, discard, remove
from fic.training import checkpoints
from fic.training.student import Student

_DESCRIPTIONS = (".json", ".jinja", ".txt", ".model", ".tiktoken")


def _copy_descriptions(source: Path, target: Path) -> None:
    """Byte for byte: a config that one version of transformers rewrites can mean less to another."""
    for file in [*source.iterdir(), *source.glob("additional_chat_templates/*")]:
        if file.suffix in _DESCRIPTIONS and not file.name.endswith(".index.json"):
            (target / file.relative_to(source)).parent.mkdir(exist_ok=True)
            shutil.copyfile(file, target / file.relative_to(source))


def export_adapter(student: Student, files: ModelFiles, folder: Path) -> None:
    """All ranks gather it, and rank 0 writes it."""
    weights, config = student.gathered(student.weights), student.whole.peft_config["default"]
    config.base_model_name_or_path, config.revision = files.name, files.revision
    config.target_modules = sorted(config.target_modules)

    def write() -> None:
        discard(folder)  # one with no model/ beside it may be of an earlier stage
        with atomic(folder) as scratch:
            student.whole.save_pretrained(scratch, state_dict=weights, save_embedding_layers=False)
            remove(scratch / "README.md")

    team.first(write)


def export_model(files: ModelFiles, checkpoint: Path | None, folder: Path) -> None:
    """The source with the weights of `checkpoint`, or else with its adapter merged in. One rank's work."""
    # From the source's own weights, which the student may hold in a narrower type.
    model = load_plain(files, "auto", "cpu")
    if checkpoint:
        for weight, stored in checkpoints.read(checkpoint, "weights", dict(model.named_parameters())):
            weight.copy_(stored)
    with atomic(folder) as scratch, without_deepspeed():
        model.generation_config = type(model.generation_config)()  # saving refuses some that loading takes
        model.save_pretrained(scratch)
        remove(scratch / "generation_config.json")
        _copy_descriptions(files.folder, scratch)
