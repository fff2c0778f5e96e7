"""What transformers knows of a model before its weights load: its class, and the part that reads text."""

import copy
from typing import Any

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MULTIMODAL_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForMultimodalLM,
)

from fic.core.errors import FicError
from fic.models.source import ModelFiles


def read_config(files: ModelFiles) -> Any:
    try:
        config = AutoConfig.from_pretrained(files.folder)
    except (OSError, ValueError) as error:
        raise FicError(f"The config of {files.name} cannot be read: {error}") from error
    known = type(config) in MODEL_FOR_CAUSAL_LM_MAPPING or type(config) in MODEL_FOR_MULTIMODAL_LM_MAPPING
    if config.is_encoder_decoder or not known:
        raise FicError(
            f"{files.name} is no causal language model: transformers has no decoder-only class for the "
            f"model type '{config.model_type}'."
        )
    return config


def auto_class(config: Any) -> Any:
    """A multimodal model loads whole, so that an adapter's names are those that its servers expect."""
    return (
        AutoModelForMultimodalLM if type(config) in MODEL_FOR_MULTIMODAL_LM_MAPPING else AutoModelForCausalLM
    )


def skeleton(config: Any) -> Any:
    """The model on the meta device."""
    try:
        with torch.device("meta"):
            return auto_class(config).from_config(copy.deepcopy(config))
    except (ImportError, ValueError) as error:
        raise FicError(
            f"transformers cannot build a model of the type '{config.model_type}': {error}"
        ) from error


def text_prefixes(model: Any) -> tuple[str, ...]:
    """How the names begin in a multimodal model's decoder and output layer. Any other model is all text."""
    if model.config.get_text_config() is model.config or model.get_decoder() is model:
        return ("",)
    names = {module: name for name, module in model.named_modules()}
    return f"{names[model.get_decoder()]}.", f"{names[model.get_output_embeddings()]}."


def text_weights(model: Any) -> dict[str, Any]:
    prefixes = text_prefixes(model)
    return {name: weight for name, weight in model.named_parameters() if name.startswith(prefixes)}


def text_layers(model: Any) -> dict[str, Any]:
    prefixes = text_prefixes(model)
    return {name: layer for name, layer in model.named_modules() if name and f"{name}.".startswith(prefixes)}


def layer_configs(config: Any) -> list[Any]:
    """One for each layer of the decoder, as their sizes may differ."""
    text = config.get_text_config()
    differ = getattr(text, "is_heterogeneous", False)
    return list(text.per_layer_config) if differ else [text] * text.num_hidden_layers
