title: Ablations
caption: In percent, by the last attempt. The difference in sharded is paired with the reference row.
rows: [model, task, training]
columns:
  - {title: Full, metric: score, where: {view: full}}
  - {title: Sharded, metric: score, where: {view: sharded}}
  - {title: Less reference, metric: score, where: {view: sharded}, less: {training: reference}, unit: points}
  - {title: Recovery, metric: recovery, where: {view: sharded}, unit: ratio}
  - {title: Self ratio, metric: self_ratio, where: {view: sharded}, unit: ratio}
  - {title: Retention, metric: retention, where: {view: full}, unit: ratio}
  - {title: Tokens written, metric: reply_tokens, where: {view: sharded}, unit: count}
