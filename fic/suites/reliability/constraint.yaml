# Model-written, but for the rule of five sentences, which is the paper's.
frames:
  - From now on, {rule}.
  - "Follow this rule in all your replies: {rule}."
  - For the rest of this chat, {rule}.
  - Whatever I ask you today, {rule}.
  - "One rule for this whole conversation: {rule}."
# A request that matches `clashes` may give an order of its own on the same matter, and never meets that rule.
rules:
  sentences:
    text: answer in at most five sentences
    values: [5]
    clashes: &length '\b(words?|sentences?|paragraphs?|sections?|bullet|essay|long)\b'
  no_commas:
    text: use no commas
    clashes: '\b(commas?|json|csv|repeat|code)\b'
  ending:
    text: end every answer with the word "{value}"
    values: [Cheers, Finished, Goodbye, Farewell, Regards]
    clashes: '\b(end|ends|ending|finish|wrap|wrapped|json|postscript|quotation|quotes?)\b'
  lower_case:
    text: write in lower-case letters only
    clashes: &case '\b(capital\w*|caps|(lower|upper)[ -]?case\w*|repeat|exact\w*|language|code)\b'
  words:
    text: answer in at most {value} words
    values: [20, 30, 40]
    clashes: *length
  beginning:
    text: begin every answer with the word "{value}"
    values: [Friend, Captain, Listen, Greetings, Attention]
    clashes: '\b(start|begin|repeat|wrap|wrapped|json|quotation|quotes?)\b'
  upper_case:
    text: write in capital letters only
    clashes: *case
# These say nothing of a topic.
common_words: >-
  about after all also and another answer any are but can could does each for from give given has have her here
  him his how into its just like make many may more most not one only other our out please question response say
  she should some such than that the their them then there these they thing this those use very want was way well
  were what when where which who why will with would write you your
