"""What a run ships: the adapter, and a model folder that differs from its source in the weights alone.

Each is read back and compared with the trained weights before it gets its name. All of it is on the host.
"""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoConfig

from fic.core.errors import FicError
from fic.models.source import ModelFiles
from fic.models.weights import load_plain, without_deepspeed
from fic.runs import distributed
from fic.runs.files import atomic, discard, remove
from fic.training import checkpoints
from fic.training.student import Student

_DESCRIPTIONS = (".json", ".jinja", ".txt", ".model", ".tiktoken")
_COMPARED_AT_ONCE = 2**22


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
            stored = load_file(scratch / "adapter_model.safetensors")
            for name, weight in weights.items():
                found = stored.get(name.replace(".default", ""))
                if found is None or not torch.equal(found, weight.cpu()):
                    raise _differs(folder, name)

    distributed.first(write)


def export_model(files: ModelFiles, checkpoint: Path | None, folder: Path) -> None:
    """The source with the weights of `checkpoint`, or else with its adapter merged in. One rank's work."""
    with atomic(folder) as scratch, without_deepspeed():
        names = _write(files, checkpoint, scratch)
        # As a user gets it: under the copied config, which decides what is tied.
        exported = dict(load_plain(ModelFiles(folder.name, scratch), "auto", "cpu").named_parameters())
        if odd := names ^ exported.keys():
            raise _differs(folder, min(odd))
        for name, weight, change in _trained(files, checkpoint, exported):
            if not _rounds_to(exported[name], weight, change):
                raise _differs(folder, name)


def _write(files: ModelFiles, checkpoint: Path | None, folder: Path) -> set[str]:
    """Gives the names of the weights, with one name for those that are tied."""
    # From the source's own weights, which the student may hold in a narrower type.
    model = load_plain(files, "auto", "cpu")
    weights = dict(model.named_parameters())
    if checkpoint:
        for weight, stored in checkpoints.read(checkpoint, "weights", weights):
            weight.copy_(stored)
    model.generation_config = type(model.generation_config)()  # saving refuses some that loading takes
    model.save_pretrained(folder)
    remove(folder / "generation_config.json")
    _copy_descriptions(files.folder, folder)
    if model.get_input_embeddings().weight is not model.get_output_embeddings().weight:
        _untie(folder)
    return set(weights)


def _untie(folder: Path) -> None:
    """A reader that believed the config would drop the output layer's own weight."""
    read, path = AutoConfig.from_pretrained(folder), folder / "config.json"
    if any(getattr(part, "tie_word_embeddings", False) for part in (read, read.get_text_config())):
        config = json.loads(path.read_bytes())
        for part in (config, config.get("text_config") or {}):
            part["tie_word_embeddings"] = False
        path.write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")


def _trained(
    files: ModelFiles, checkpoint: Path | None, exported: dict[str, Tensor]
) -> Iterator[tuple[str, Tensor, Tensor | None]]:
    """For each exported weight, one at a time: the trained one, or the source's and the adapter's change."""
    if checkpoint:
        names = {id(weight): name for name, weight in exported.items()}
        for weight, stored in checkpoints.read(checkpoint, "weights", exported):
            yield names[id(weight)], stored, None
        return
    model: Any = load_plain(files, "auto", "cpu", merge=False)
    for name in exported:
        owner, _, key = name.rpartition(".")
        if isinstance(layer := model.get_submodule(owner), LoraLayer):
            change = layer.get_delta_weight("default") if key == "weight" else None
            yield name, getattr(layer.get_base_layer(), key), change
        else:
            yield name, getattr(layer, key), None


def _rounds_to(found: Tensor, weight: Tensor, change: Tensor | None) -> bool:
    """Whether `found` is `weight + change`, but for rounding each term and the sum to its type."""
    kind = torch.finfo(found.dtype)
    slack = 0 if change is None else 1e-5 * change.abs().max()  # a matmul's sums have no fixed order
    terms = (weight,) if change is None else (weight, change)
    for part, *summands in zip(*(t.flatten().split(_COMPARED_AT_ONCE) for t in (found, *terms)), strict=True):
        wide = torch.stack([summand.float() for summand in summands])
        allowed = kind.eps * (wide.abs().sum(0) + kind.tiny) + slack
        if not ((part - wide.sum(0)).abs() <= allowed).all():
            return False
    return True


def _differs(folder: Path, name: str) -> FicError:
    return FicError(
        f"{folder} was not written, as its {name} would not be the trained model's. The checkpoints are "
        "kept. If the same command fails here again, report it as a fault of fic."
    )
