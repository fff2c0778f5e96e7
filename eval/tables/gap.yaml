title: The gap by model, family and view
caption: >-
  Scores in percent. Code, database, actions and math count a right answer at any turn, as the published figures do;
  the other families count the last attempt. The last column is the mean, over the families in that row, of the
  score as a percentage of the same model's full.
rows: [model, training, view]
where: {view: [full, concat, sharded, revised]}
columns:
  - each: task
    always: [code, database, actions, data2text, math, summary]
    metric: score
    instead: &any_turn {code: score_any_turn, database: score_any_turn, actions: score_any_turn, math: score_any_turn}
  - {title: "% of full", where: {task: all}, metric: score, instead: *any_turn, over: {view: full}, unit: ratio}
published:
  file: lost_in_conversation.csv
  source: Table 1 of Lost in Conversation (Laban et al., 2025, arXiv 2505.06120), without intervals.
  headings: {percent_of_full: "% of full"}
  names: {OLMo-2-1124-13B-Instruct: OLMo-2-13B, Meta-Llama-3.1-8B-Instruct: Llama-3.1-8B-Instruct}
  nearest: [Llama-3.1-8B-Instruct, OLMo-2-13B, Phi-4]
  protocol:
    items: the whole benchmark
    prompts: the authors'
    grader: the authors'
    user: gpt-4o-mini
    labeller: gpt-4o-mini
    extractor: gpt-4o-mini
    temperature: 1
    max_tokens: 1000
    samples: 10
