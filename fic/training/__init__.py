"""The loss, the warm start, distillation and checkpoints."""
