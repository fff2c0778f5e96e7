# Model-written. The paper's own prompts are not known.
system: |-
  You follow a conversation, one numbered turn at a time. A turn either refines the request or topic of the turn before it, or pivots to another. For each turn that you are asked about, say which it does, and list the earlier turns that are needed to answer it. Reply in exactly two lines.
  The first is "Label: refine" or "Label: pivot".
  The second is "Turns:" and then the numbers of those earlier turns, or "Turns: none".
question: Does turn {number} refine or pivot, and which earlier turns matter for it?
