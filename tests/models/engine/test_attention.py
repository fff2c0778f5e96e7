"""Packed attention against its definition, one head and one position at a time."""

import pytest
import torch

from fic.models.engine.attention import PADDED_KEYS, Group, Span, _grouped
from fic.models.engine.store import BySlot, PageStore, SlotStore


@pytest.mark.parametrize("window", [None, 7])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.05)])
@pytest.mark.parametrize(("lengths", "new"), [([1, 9, 30], 1), ([150], 150), ([160], 131), ([12], 2)])
@pytest.mark.parametrize("kind", [PageStore, SlotStore, None])
@torch.no_grad()
def test_scattered_slots_give_the_definition(lengths, new, dtype, tolerance, window, kind):
    torch.manual_seed(0)
    stored, query = torch.randn(200, 2, 2, 16).to(dtype), torch.randn(len(lengths) * new, 6, 16).to(dtype)
    spans = [Span([0] * new, (32 + torch.randperm(168)[:length]).tolist()) for length in lengths]
    source = BySlot(*stored.unbind(1))
    if kind:
        store = kind(pages=7)
        store.aim(torch.arange(200))
        source = store.write(0, *stored.permute(1, 2, 0, 3)[:, None])
    found = Group(spans, torch.device("cpu")).attend(query, source, 0.3, window)
    seen = [
        span.slots[:end] for span in spans for end in range(len(span.slots) - new + 1, len(span.slots) + 1)
    ]
    for token, slots in enumerate(seen):
        for head in range(6):
            keys, values = stored[slots[-(window or 200) :], :, head // 3].double().unbind(1)
            expected = (0.3 * keys @ query[token, head].double()).softmax(0) @ values
            assert (found[token, head] - expected).abs().max() < tolerance


def test_one_long_sequence_does_not_pad_all_the_others():
    spans = [Span([0], range(length)) for length in [*range(100, 200), 1200]]
    assert [len(group) for group in _grouped(spans, 131072)] == [100, 1]
    spans = [Span([0], range(length)) for length in range(8, 1024, 8)]
    for group in _grouped(spans, 131072):
        assert sum(len(group[-1].slots) - len(span.slots) for span in group) <= PADDED_KEYS


def test_cudnn_is_not_offered_attention():
    assert not torch.backends.cuda.cudnn_sdp_enabled() and torch.backends.cuda.mem_efficient_sdp_enabled()
