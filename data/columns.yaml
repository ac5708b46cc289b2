# What the columns of a table are called, and how published tasks lay them out.
# The rules that use this are in nbs/3_workflows/29_examples.ipynb. Names are in lower case, with `_` between words.

# Each line is a group of names. An earlier group wins, and two names from one group are a doubt.
names:
  input:
    - input
    - question problem query
    - prompt instruction
    - text task inputs questions prompts
    - user_input user_message user_query input_text
  target:
    - target
    - answer expected expected_answer expected_output correct_answer ground_truth gold ideal
    - label reference
    - output response completion
    - solution targets answers labels
    - expected_response reference_answer target_text output_text
  # The target, if nothing above is.
  class:
    - category class intent sentiment topic tag summary translation
  # What the black box gave, in pairs.
  output:
    - output
    - response completion reply files
    - target
    - answer ideal
    - outputs responses
  # These go before the input, under their headings.
  part:
    - instruction prompt context passage document article paragraph story background table schema history subject
      title headline text body content message email review comment sentence sentence1 sentence2 premise hypothesis
      claim question
  # These may hold a list of messages.
  chat:
    - messages conversations conversation chat dialogue contents input prompt request
  # These mark a header, and are read by a layout.
  layout:
    - tests test_list

# Other words for the roles in a chat.
roles: {human: user, gpt: assistant, model: assistant, ai: assistant, bot: assistant, developer: system}

# Python regular expressions. All but the last four match the whole of a column's name.
patterns:
  read apart: 'system(_prompt)?|paraphrases?_?\d*|(visible_)?tests|row'
  about the row: |-
    (?x) (.*_)? ( u?u?id|idx|index|no|number|split|set|test|train|fold|source|url|author|annotator|date|time|timestamp|at
      |type|category|difficulty|level|notes?|comments|remarks?|explanation|rationale|reasoning|meta|metadata|model
      |version|tags?|score|weight|status|cost|tokens|usage|latency|temperature|label_(text|name) ) | unnamed.*
  option: '(option_?|choice_?)?[a-j]|(option|choice)_?\d'
  # In a layout, these grade the reply. Not even `input=` can show one.
  secret: |-
    (?x) target|answer|expected(_answer|_output)?|correct(_answer)?|answer_key|ground_truth|gold|ideal|label|reference
      |output|response|completion|(canonical_)?solution|targets|answers|labels|code|tests?|test_(list|code|cases)|unit_tests
  # In a layout, these give the answer away, or are no part of the published prompt.
  telling: |-
    (?x) .*(answer|correct|solution|explanation|rationale|reasoning|supporting_facts|test_list).*
      | cot(_.*)? | label_.* | subject | title
  # The first cell of a spreadsheet's last row.
  total: '(?i)\s*(grand |sub)?(totals?|sum|average|mean):?\s*'
  # promptfoo writes checks, not answers, under `__expected`.
  assertion: '(not-)?(i?contains[\w-]*|equals|regex|starts-with|llm-rubric|grade|javascript|python|fn|similar\S*|is-json):'
  # Options that point at each other.
  refers: '(?m)(?i:\b(?:of the|the options) above\b)|\b[A-E]\)? (?:and|or|&) \(?[A-E]\b'
  # A column's name in a template, or a doubled brace.
  slot: '\{\{|\}\}|\{(\w[\w .#/()-]*)\}'

# `parts` names the function that reads a row. `reads` matches the columns that it puts into the input itself.
# `keeps`, where it is given, matches the only other columns that a model or an example's `row` gets.
layouts:
  code: &code
    grader: tests
    parts: code
    instruction: Write the whole Python function, in one code block.
  HumanEval: *code
  MBPP: {<<: *code, parts: mbpp}
  HotpotQA:
    grader: qa
    parts: passages
    instruction: 'End with "Answer:" and as few words as answer the question.'
    reads: context
  multiple choice: &choice
    grader: choice
    parts: choice
    instruction: 'End with "Answer:" and the letter of one option.'
    reads: '(option_?|choice_?)?\w|incorrect_answer_\d+|choices|options'
  # Its dozens of other columns hold earlier drafts of the options, and what the validators said of them.
  GPQA: {<<: *choice, keeps: 'input|question|problem|query|prompt|text|context|passage|paraphrase.*|system.*|(.*_)?id|.*domain'}
  GSM8K: &sums
    grader: number
    parts: maths
    instruction: 'Solve the problem. Put the final answer in \boxed{}.'
  AIME: *sums
  MATH: {<<: *sums, grader: math}
