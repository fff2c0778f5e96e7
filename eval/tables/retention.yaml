title: Retention of single-turn ability
caption: >-
  In percent, on the full view. The change and the retention are paired with the base model. A rise in replies with
  no answer shows a model that has learnt to ask too much.
rows: [model, task, training]
where: {view: full}
columns:
  - {title: Full, metric: score}
  - {title: Change, metric: gain, unit: points}
  - {title: Retention, metric: retention, unit: ratio}
  - {title: No answer, metric: no_answer_rate}
  - {title: Tokens written, metric: reply_tokens, unit: count}
