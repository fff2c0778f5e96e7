"""Quantised weights. Those of bitsandbytes stay so; any others that transformers can widen load widened."""

from importlib.util import find_spec
from typing import Any

import torch
from transformers import BitsAndBytesConfig
from transformers.quantizers import AutoHfQuantizer, AutoQuantizationConfig

from fic.core.errors import FicError
from fic.models.architecture import skeleton, text_layers
from fic.models.source import ModelFiles


def stored_quantization(config: Any) -> dict[str, Any] | None:
    parts = (config, config.get_text_config())
    return next(filter(None, (getattr(part, "quantization_config", None) for part in parts)), None)


def quantization(config: Any, quantize: str | None) -> Any:
    """transformers' settings for loading a model, or None. A checkpoint's own go before `quantize`."""
    if stored := stored_quantization(config):
        try:
            settings = AutoQuantizationConfig.from_dict(dict(stored))
        except (ImportError, ValueError, TypeError) as error:
            raise FicError(f"transformers cannot read this model's quantization_config: {error}") from error
        if hasattr(settings, "dequantize"):
            settings.dequantize = True
        return settings
    if not quantize:
        return None
    model = skeleton(config)
    text, output = text_layers(model), model.get_output_embeddings()
    linear = {name: layer for name, layer in model.named_modules() if isinstance(layer, torch.nn.Linear)}
    kept = [name for name, layer in linear.items() if layer is output or name not in text]
    # Without double quantisation the scales are exact, and so the same on a GPU and in the export's CPU.
    return BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type=quantize, llm_int8_skip_modules=kept)


def is_bitsandbytes(settings: Any) -> bool:
    return isinstance(settings, BitsAndBytesConfig)


def check_libraries(files: ModelFiles, settings: Any) -> None:
    if is_bitsandbytes(settings) and not find_spec("bitsandbytes"):
        raise FicError(
            f"The quantised weights of {files.name} need bitsandbytes. "
            "In fic's checkout, run: pip install '.[bitsandbytes]'"
        )
    try:
        if settings and not is_bitsandbytes(settings):
            AutoHfQuantizer.from_config(settings).validate_environment(device_map=None)
    except (ImportError, RuntimeError, ValueError) as error:
        raise FicError(f"The quantised weights of {files.name} cannot be loaded: {error}") from error


def is_quantized(model: Any) -> bool:
    return getattr(model, "hf_quantizer", None) is not None


def quantized_layers(model: Any) -> list[Any]:
    return [layer for layer in model.modules() if type(layer).__module__.startswith("bitsandbytes.")]


def compute_in(model: Any, dtype: torch.dtype) -> None:
    """For a model that was loaded in its source's type, so that its rounding depends on the source alone."""
    layers, source = quantized_layers(model), model.dtype
    quantized = {id(layer.weight) for layer in layers}
    for weight in model.parameters():
        if id(weight) not in quantized and weight.dtype == source:
            weight.data = weight.data.to(dtype)
    for layer in layers:
        layer.compute_dtype = dtype
        # Else the first call without gradients repacks the weight, in a form that has no backward pass.
        layer.support_avx512bf16_for_cpu = False
