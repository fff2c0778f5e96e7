title: Training beside remedies that need none
caption: >-
  Scores in percent, by the last attempt. The gain is paired with the base model's plain sharded view. Tokens are
  those of one conversation, with no cache, and include any rewriting.
rows: [model, task, training, view]
where: {view: [full, sharded, recap, snowball, wait, user_turns, rewrite, go_on]}
columns:
  - {title: Score, metric: score}
  - {title: Gain, metric: score, less: {training: base, view: sharded}, unit: points}
  - {title: Recovery, metric: recovery, unit: ratio}
  - {title: Tokens read, metric: prompt_tokens, unit: count}
  - {title: Tokens written, metric: reply_tokens, unit: count}
