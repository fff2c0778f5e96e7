title: The cost and helpfulness of a conversation
caption: >-
  On the sharded view. Tokens are those of one conversation, with no cache, and the rest is in percent. Relevant
  questions and few repeats tell a helpful model from one that is merely brief.
rows: [model, task, training]
where: {view: sharded}
columns:
  - {title: Score, metric: score}
  - {title: Tokens written, metric: reply_tokens, unit: count}
  - {title: Tokens read, metric: prompt_tokens, unit: count}
  - {title: Early attempt, metric: premature_rate}
  - {title: Wrong early attempt, metric: wrong_early_rate}
  - {title: Relevant questions, metric: question_relevance}
  - {title: Repeats, metric: repeat_rate}
  - {title: No answer, metric: no_answer_rate}
  - {title: Cut short, metric: truncated_rate}
  - {title: Unreliability, metric: unreliability}
