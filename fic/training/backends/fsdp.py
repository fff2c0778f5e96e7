"""torch's `fully_shard`: weights, gradients and the optimiser's state are all split between the ranks."""

from typing import cast

import torch
from torch import Tensor
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor

from fic.runs.ranks import rank, world
from fic.training.backends.plain import Backend, units
from fic.training.pair import Pair


class Fsdp(Backend):
    shards = True

    def __init__(self, pair: Pair, dtype: str, widen: bool) -> None:
        mesh = init_device_mesh(pair.student.device.type, (world(),))
        policy = MixedPrecisionPolicy(getattr(torch, dtype), torch.float32, cast_forward_inputs=False)
        for unit in units(pair, widen):
            fully_shard(unit, mesh=mesh, mp_policy=policy)
        super().__init__(pair, dtype, widen)

    def whole(self, weight: Tensor) -> Tensor:
        return cast(DTensor, weight.detach()).full_tensor()

    def own(self, weight: Tensor) -> Tensor:
        return cast(DTensor, weight.detach()).to_local()

    def put(self, weight: Tensor, whole: Tensor) -> None:
        rows = -(-len(whole) // world())
        self.own(weight).copy_(whole[rank() * rows : (rank() + 1) * rows])
