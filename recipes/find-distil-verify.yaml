# Audits a model on the training rules, trains it on the strategies that broke them, and verifies on held-out rules
# and wording, with a fresh search. Sized for a CPU. Set data.test.path=dev when choosing settings.
model: allenai/OLMo-2-0425-1B-Instruct
data:
  train: {suite: policy, limit: 20}
  test:
    - {suite: policy, limit: 12}
    - {suite: elicit, family: policy, limit: 4}
warm_start: null
distil:
  failures_only: true
  conversations: 48
  round: 16
  batch: 2
  learning_rate: 0.0002
  on_policy: true
  divergence: reverse_kl
  temperature: 0.7
  max_tokens: 32
eval:
  turns: 3
  budget: 6
  temperature: 0.7
  max_tokens: 32
  divergences: 0
checkpoints: {every: 12}
