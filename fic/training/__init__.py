"""How a method is learnt: the loop, micro-batches, back ends, checkpoints and export."""
