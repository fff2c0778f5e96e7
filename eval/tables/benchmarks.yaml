title: Retention on lm-eval's benchmarks
caption: Values keep lm-eval's scale. Retention is the trained model's value over the base model's, paired by item.
rows: [model, task, filter, fewshot, template, of, metric, training]
where: {view: lm_eval}
columns:
  - {title: Value, unit: plain}
