title: Recovery
caption: >-
  In percent, by the last attempt. Recovery is sharded over the base model's full, and the self ratio is sharded over
  the same model's full. The gain in sharded is paired with the base model.
rows: [model, task, training]
columns:
  - {title: Full, metric: score, where: {view: full}}
  - {title: Sharded, metric: score, where: {view: sharded}}
  - {title: Gain, metric: gain, where: {view: sharded}, unit: points}
  - {title: Recovery, metric: recovery, where: {view: sharded}, unit: ratio}
  - {title: Self ratio, metric: self_ratio, where: {view: sharded}, unit: ratio}
  - {title: Gap closed, metric: gap_closed, where: {view: sharded}, unit: ratio}
  - {title: Retention, metric: retention, where: {view: full}, unit: ratio}
