# Every stage on a tiny random model, with no network. It shows that fic works here; its scores mean nothing.
model: tiny
data:
  train: {path: "facts:train", limit: 16}
  test: {path: "facts:dev", limit: 8}
lora: {rank: 4, alpha: 8}
warm_start: {conversations: 16, round: 8, batch: 4, learning_rate: 0.01, max_tokens: 12}
distil: {conversations: 16, round: 8, batch: 4, learning_rate: 0.01, max_tokens: 12}
eval: {max_tokens: 12}
checkpoints: {every: 1}
