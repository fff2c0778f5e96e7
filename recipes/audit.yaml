# Measures a model on the three scripted suites' built-in test items, and trains nothing:
#   fic run audit model=MODEL --out DIR
model: HuggingFaceTB/SmolLM2-360M-Instruct
data:
  test: [{suite: stick-or-switch}, {suite: reliability}, {suite: pivot}]
warm_start: null
distil: null
eval: {temperature: 0.7, max_tokens: 256}
