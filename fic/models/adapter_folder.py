"""Writing LoRA weights as a folder in peft's layout."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from peft import LoraConfig, load_peft_weights
from safetensors.torch import save_file
from torch import Tensor

from fic.models.architecture import read_config
from fic.models.quantization import quantization, stored_quantization
from fic.models.source import QUANTIZATION, ModelFiles
from fic.models.tokenizer import SETTINGS, VOCABULARIES, read_tokenizer, vocabulary_folder
from fic.runs.files import remove

WEIGHTS = "adapter_model.safetensors"


def write_adapter(
    config: LoraConfig, weights: Mapping[str, Tensor], files: ModelFiles, folder: Path
) -> dict[str, Tensor]:
    """Gives the tensors. Training began with `files`, and the folder needs only their base."""
    config.base_model_name_or_path, config.revision, config.inference_mode = files.name, files.revision, True
    if isinstance(config.target_modules, set):  # else the file would differ from one process to the next
        config.target_modules = sorted(config.target_modules)
    config.save_pretrained(folder)
    tensors = {_stored_name(name): weight.cpu().contiguous() for name, weight in weights.items()}
    if files.adapter:
        earlier = load_peft_weights(str(files.adapter), device="cpu")
        tensors |= {name: weight.clone() for name, weight in earlier.items() if ".lora_" not in name}
        copy_chat(files, folder)
    if files.quantized_to and not stored_quantization(source := read_config(files)):
        quantization(source, files.quantized_to).to_json_file(folder / QUANTIZATION)
    save_file(tensors, folder / WEIGHTS, {"format": "pt"})
    return tensors


def _stored_name(name: str) -> str:
    return name.replace(".default", "").replace("lora_magnitude_vector.weight", "lora_magnitude_vector")


def copy_chat(files: ModelFiles, target: Path) -> None:
    """The tokenizer, template and stop tokens that an adapter has in place of its base's."""
    assert files.adapter
    names = ["generation_config.json"]
    if vocabulary_folder(files) == files.adapter:
        names += VOCABULARIES + SETTINGS
        for stale in [path for name in VOCABULARIES + SETTINGS for path in target.glob(name)]:
            remove(stale)
    for path in (path for name in names for path in files.adapter.glob(name)):
        shutil.copyfile(path, target / path.name)
    if any((files.adapter / name).exists() for name in ("chat_template.jinja", "tokenizer_config.json")):
        read_tokenizer(files).save_chat_templates(target, {}, None, save_jinja_files=True)
