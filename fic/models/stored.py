"""A loaded model's tensors in the layout of its files, which transformers renames, fuses and prunes."""

import json

import torch
from torch import Tensor
from transformers import PreTrainedModel
from transformers.core_model_loading import revert_weight_conversion
from transformers.modeling_utils import load_state_dict

from fic.models.source import ModelFiles


def _read(files: ModelFiles) -> dict[str, Tensor]:
    """The files that transformers would choose, mapped into memory."""
    folder = files.weights()
    name = "model.safetensors" if any(folder.glob("model.safetensors*")) else "pytorch_model.bin"
    shards = {name}
    if not (folder / name).exists():
        shards = set(json.loads((folder / f"{name}.index.json").read_bytes())["weight_map"].values())
    return {key: t for shard in sorted(shards) for key, t in load_state_dict(str(folder / shard)).items()}


def under_stored_names(model: PreTrainedModel, files: ModelFiles) -> dict[str, Tensor]:
    """Every tensor of `files`, with the model's value where that differs. No two share their memory.

    So what transformers never loads, such as a head for speculative decoding, is kept as it is.
    """
    tensors, loaded = _read(files), model.state_dict()
    bare = {name.removeprefix(f"{model.base_model_prefix}."): tensor for name, tensor in loaded.items()}
    layouts = [revert_weight_conversion(model, dict(loaded)), loaded, bare]
    own = max(layouts, key=lambda layout: len(layout.keys() & tensors.keys()))
    placed: set[int] = set()
    for name in sorted(own.keys() & tensors.keys()):
        if not torch.equal(tensors[name].to(own[name].dtype), own[name]):
            tensors[name] = own[name]
        if own[name].data_ptr() in placed:  # tied, and yet stored twice
            tensors[name] = tensors[name].clone()
        placed.add(own[name].data_ptr())
    ends = {
        layer.weight.data_ptr() for layer in (model.get_input_embeddings(), model.get_output_embeddings())
    }
    untied = ends - placed
    return tensors | {name: tensor for name, tensor in own.items() if tensor.data_ptr() in untied}
