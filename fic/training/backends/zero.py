"""DeepSpeed's ZeRO: stage 2 splits gradients and the optimiser's state, and stage 3 the weights too."""

import math
import os
import sys
from contextlib import redirect_stdout
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_layers import GradientCheckpointingLayer

from fic.core.errors import FicError
from fic.runs import distributed
from fic.runs.ranks import rank
from fic.training.backends.plain import MAX_GRADIENT_NORM, Backend, MicroBatch, adamw, units
from fic.training.pair import Pair

deepspeed: Any = None


def start(device: str) -> None:
    """DeepSpeed settles on a device as it is imported, and prints where fic's results go."""
    global deepspeed
    os.environ["DS_ACCELERATOR"] = device
    with distributed.together(), redirect_stdout(sys.stderr):
        try:
            import deepspeed

            deepspeed.init_distributed(dist_backend=torch.distributed.get_backend())
        except Exception as error:  # it compiles code here, and fails in many ways
            raise FicError(
                f"DeepSpeed does not start on this machine: {error!r}. Mend it, or use parallel.backend=fsdp."
            ) from error


class Zero2(Backend):
    """DeepSpeed's own 16-bit mode stays off. The weights keep their types, and fic narrows the matmuls."""

    stage: dict[str, Any] = {"stage": 2}  # noqa: RUF012

    def __init__(self, pair: Pair, dtype: str, widen: bool) -> None:
        self.pair, self.optimizer = pair, adamw(pair)
        config = {
            "train_micro_batch_size_per_gpu": 1,
            "gradient_clipping": MAX_GRADIENT_NORM,
            "zero_optimization": self.stage,
        }
        with redirect_stdout(sys.stderr):
            self.module, *_ = deepspeed.initialize(model=pair, optimizer=self.optimizer, config=config)

    def backward(self, work: MicroBatch, last: bool) -> None:
        self.module.set_gradient_accumulation_boundary(last)
        self.module.backward(self.module(work))
        if not last:
            self.module.step()  # short of the boundary, it only counts

    def step(self, rate: float) -> float:
        self.optimizer.param_groups[0]["lr"] = rate
        self.module.step()
        return float(self.module.get_global_grad_norm()) if self.module.was_step_applied() else math.inf

    def put(self, weight: Tensor, whole: Tensor) -> None:
        super().put(weight, whole)
        deepspeed.utils.safe_set_full_fp32_param(weight, whole)

    def moment(self, weight: Tensor, kind: str) -> Tensor:
        return deepspeed.utils.safe_get_full_optimizer_state(weight, kind)

    def put_moment(self, weight: Tensor, kind: str, whole: Tensor) -> None:
        deepspeed.utils.safe_set_full_optimizer_state(weight, whole, kind)

    def close(self) -> None:
        self.module.destroy()


class Zero3(Zero2):
    shards = True
    stage = {"stage": 3, "stage3_param_persistence_threshold": 0}  # noqa: RUF012

    def __init__(self, pair: Pair, dtype: str, widen: bool) -> None:
        deepspeed.utils.set_z3_leaf_modules(pair, [GradientCheckpointingLayer], raise_if_not_found=False)
        # A layer's gradient is collected when its input's is ready, so the first layer's input needs one.
        pair.student.enable_input_require_grads()
        for unit in units(pair, widen):
            deepspeed.zero.Init(module=unit, dtype=torch.float32)
        super().__init__(pair, dtype, widen)

    def whole(self, weight: Tensor) -> Tensor:
        with deepspeed.zero.GatheredParameters([weight]):
            return weight.detach().clone()

    def own(self, weight: Any) -> Tensor:
        return weight.ds_tensor.detach()

    def _part(self, weight: Tensor, whole: Tensor) -> Tensor:
        """The last ranks' parts are padded, which DeepSpeed's setters for whole tensors do not allow for."""
        size = self.own(weight).numel()
        part = whole.flatten()[rank() * size : (rank() + 1) * size]
        return torch.nn.functional.pad(part, (0, size - len(part)))

    def put(self, weight: Tensor, whole: Tensor) -> None:
        self.own(weight).copy_(part := self._part(weight, whole))
        if weight.requires_grad:
            deepspeed.utils.safe_set_local_fp32_param(weight, part)

    def put_moment(self, weight: Tensor, kind: str, whole: Tensor) -> None:
        deepspeed.utils.safe_set_local_optimizer_state(weight, self._part(weight, whole), kind)
