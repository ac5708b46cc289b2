# How replies are worded, as Python regular expressions. `(?&name)` stands for another pattern.
# The rules that use them are in nbs/3_workflows/31_answers.ipynb. A pattern must take time in line with the text's
# length, which is what the possessive `*+` and the bounded repeats are for.

# --- Thinking

thought starts: '<think(?:ing)?>|\[THINK\]|<\|begin_of_thought\|>'
thought ends: '</think(?:ing)?>|\[/THINK\]|<\|end_of_thought\|>'

# --- Signs that state an answer

# A JSON key, and what may follow its value.
field: |-
  (?i)(?<!\\)["'](?:final[_ ]?)?answer["']\s*+:\s*+
field end: '[ \t\r]*+(?:[,}\n]|\Z)'
box: '\\(?:boxed|fbox) ?\{'
label: |-
  (?mx)
  (?: (?i: ^[ \t#*_>-]*+ (?:the\ |my\ )? answer | \b(?:final|correct)\ answer [*_ ]*+ (?:is)?
  | \b(?:réponse|antwo+r[td]|respuesta|r[ei]sposta|ответ) (?:\ finale?)? )
  | \bAnswer | \bANSWER | 答案 | 答え | 回答 | 정답 ) [*_ ]*+ [:：]
  | (?i: ^[ \t#*_]*+ (?:final\ )? answer [*_ \r]*+ \n | <(?:final_)?answer> )  # a heading, or a tag
  | (?<!\#) \#{4} (?!\#) (?= [^\n#]*+ \s*+ \Z )  # on the last line only: elsewhere it starts a heading
# "The answer is", unless it goes on to describe the answer.
phrase: '(?i)(?<!if the )\banswer(?::| is\b(?:[*_ ]{0,3}:)?(?! (?:not |\w+ed (?:by|on|from) |found |(?:in)?correct\b|right\b)))'
# A piece of each sign above. It is far quicker to look for, so a new sign needs its piece here.
any sign: 'nswer|NSWER|box|####|ponse|ntwo|spuesta|sposta|твет|答|답'
python: '(?m)\A\s*+(?:def \w+\(|class \w+[:(]|import \w|from [\w.]+ import )|^[ \t]++return\b'
# Not in "St. Louis".
sentence end: '(?<!\b[A-Z][a-z])(?<!\.[A-Z])(?<! [A-Z])[.!] (?=[A-Z])'
# Short lines, one under another.
short lines: '(?:[^\n]{1,80}+(?<![.!?:\r])\r?(?:\n|\Z)){2,}'
# The reply starts again.
correction: '(?i)(?:[.!?…—]\s|\n|, (?=no\b|sorry))\W{0,3}(?:hmm+\W+|oh\W+|but )?(?:wait|correction|sorry|no,|i mean|on (?:second thoughts?|reflection)|actually(?=,? (?:no\b|it\b|\d|\W*\w+\W*\Z)))(?:[ ,.:!]++(?:no\b|actually))*+[ ,.:!]*+'

# --- Spellings that the exact comparison forgives

full stop: |-
  (?<=[\w)\]}$%"'])\.\Z
plain number: '([-+]?)(?:\\?\$)?(0|[1-9]\d{0,2}(?:,\d{3})++|[1-9]\d*+|(?=\.\d))(?:\.(\d*+))?'
formula: '(?s)\$\$?([^$]*+)\$\$?|\\[(\[](.*)\\[)\]]|\\text(?:bf)?\{([^{}]*+)\}'

# --- Mentions

# A number under a root, in a power or after "Step" is none.
amount: |-
  (?x)
  (?=[-−–$€£¥₹.\dmnMN]) (?<![A-Za-z\d_^√/]) (?<!\d[.,]) (?<!sqrt[{(]) (?<!\^\{) (?<![Ss]tep\ )
  (?P<minus> (?<!\)) [-−–] | [Mm]inus\ | [Nn]egative\  )? [$€£¥₹]?
  (?: (?P<units> \d{1,3} ) \  (?= \d{1,2}/\d ) )?
  (?P<whole> [1-9]\d{0,2} (?: [, \xa0\u202f\u2009] \d{3} (?!\d) )++ | \d++ | (?=\.\d) )
  (?: [.,] (?P<decimals> \d++ ) )?+ (?: [eE] (?P<power> [-+]?\d{1,3}+ ) )?+ (?: / (?P<below> [1-9]\d*+ ) )?+
  (?! [\^²³π√] | \ ?\\(?:pi|sqrt) | [.,/]\d )
  (?: \ ? (?: (?P<percent> % | per\ ?cent ) | (?P<scale> k | (?i:thousand|million|billion|trillion) ) \b ) )?
# Full-width letters and digits, and fractions in one character.
wide: '([¼-¾⅐-⅞])|[Ａ-Ｚａ-ｚ０-９]+'
step number: '(?m)^[ *]*+\d+[.)] '
# "One" as a pronoun, and half characters, which text2num refuses.
no number: '(?i)\b(?:no|the|this|which) one\b|[\ud800-\udfff]'
month: '(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?'
day: '\d\d?(?:st|nd|rd|th)?'
date: '(?i)(?<!\d)(?:(?P<ordered>\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d{4},? (?&month) (?&day)(?!,? \d{4}))|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}|\b(?:(?&month) (?:the )?(?&day)|(?&day)(?: of |\.? |-)(?&month))(?:, ?| |-)\d{4})(?!\d)'
# LABELS stands for a task's labels. Chinese and Japanese have no spaces to look for, and "no idea" is not "no".
in a word: '[^\W_\u3040-\u9fff]'
whole label: |-
  (?ix) (?<!(?&in a word)) (?<!\w[-_.]) (?:LABELS) (?! (?&in a word) | [+\#] | [-_.]\w )
  (?! (?<=\bno) \ (?!it\b|or\b|because\b) \w )
# An option in a question, and its letter in a reply.
option: '(?m)(?:^|(?<= )(?=\([A-Z]\) ))[ \t]*+\(?([A-Z])[.):] ?(\S(?:(?! +\([A-Z]\) ).)*)'
letter: |-
  (?<!(?&in a word))(?<![_'’-])(?<!\w\.)(?:(?![AI] (?!is\b|or\b|and\b|because\b)[a-z])[A-Z](?![\w'’+#]|[.-]\w)|[a-z](?=\)|[.*\"'\]]*+\s*+\Z))

# --- What stands before a mention

hedge: '\b(?:or|maybe|perhaps|possibly|might|could|alternatively)\b'
denied: |-
  (?ix)
  (?: \b(?:not|never|neither|nor|cannot|than|instead\ of|whether|no\ longer|far\ from|hardly|nothing|unlike)
  | n['’]t | [≠<≤≥] | 不是 | \bno(?=\ \Z) )
  (?: [ '’]+ (?:think|believe|say|tell|call|seem|sound|look|considered|classified|sure|if|it|is|s|this|that|be
  |an?|the|answer|option|very|quite|\w+ly|equal|to|as|at\ all)\b )*+ [ *"'`($]*+ \Z
introduced: |-
  (?ix)
  (?: [=≈:：→是] | [.!?]\n | \b(?:is|are|was|be|as|so|it['’]s|equals|gives|say|choose|pick|with|under|to|therefore),? )
  (?: \ (?:an?|the|about|\w+ly|option|choice) )* [ \n*"'`(\[\\$]*+ \Z
stressed: '(?i)(?:^|[\s(])\*\*[$(\"]?\Z|\bresult\W{0,2}:\W{1,3}\Z'
# A number after one of these is a circumstance, such as "after 3 days".
adjunct: '\b(?:after|in|for|per|over|on|at|of|from|by|all|each|every|the) \Z'
# An item of a list, or a label with its probability.
item: '(?m)^[ \t]*+(?:[-*•] |\d+[.)] (?=\D)|(?=\(?[A-Z][.):] \S|[A-Za-z_ ]{1,40}+: (?:[01]\.\d++|\d++%)[ \r]*+$))[*(]*+'

# --- What stands after it

disowned: |-
  (?ix)
  [*"'`)]*+ (?: \?\ no\b | (?:,?\ which)? \ (?:is|are|was|would\ be|[-–—])
  \ (?:wrong|incorrect|not(?:\.|\ (?:the\ (?:answer|right|correct)|correct|right|it\b))) )
endorsed: '\W{0,3} is (?:the (?:answer|best|right|correct)|correct|right)\b'
# At most a unit, and then the clause ends.
alone: |-
  (?: ?[^\W\d]+){0,2}[*"'`)\]$\\]*+(?:[ \r]*+(?:\n|\Z)|[.!。](?!\d)| [-–—(]| because)
explained: '[^\d\n]{0,30}[.!]\s+\W{0,3}(?:Here|This is|Explanation|(?:You|I|We) (?:get|got))'
hedged: '\W{0,4}(?&hedge)'

# --- What stands between two, and around them

joint: |-
  (?i)[^.=]{0,30}(?&hedge)[^.=]{0,30}|[ *\"'`()$]*+(?:,? ?and|to|x|\\times|\\cdot|[-–,/&|+×÷:;])?[ *\"'`()$]*+
bare hedge: '\W*+(?&hedge)\W*+'
aside: |-
  (?imx)
  ^\W{0,9} (?:explanation|reason\w*|rationale|justification|note|check|verification) \W{0,3} : .* (?:\n.+)*
  | \bconfidence \W{0,3} : .* | \b(?:let\ me\ know|would\ you\ like|i\ hope) \b.* | (?<=\S) \ \( [^()\n]{3,200}+ \)
  | (?<=[^.\s]) \ (?:because|since|given\ that|out\ of|which\ is\ \S+\ (?:more|less)|with(?=\ \S+\ confidence))
  \b (?:[^.\n]|\.\d)*+
unsure: |-
  (?i)\b(?:can(?:not|['’]t)|unable to|hard to) (?:tell|say|decide|determine|classify)|\bnot sure

# --- Short text

word: '(?<!\w)-?\d+(?:[.,]\d+)*(?!\w)|[^\W_]+|[+#%&/<>=^@°\u0300-\u0e7f]'
small word: '(?:an?|the|its?|they|s?he|that|this|there|s|has|have|had|in|on|at|of|by|to|from|called)\Z'
preamble: |-
  \s*\Z|.*:\W*\Z|(?:Sure|Certainly|Of course|Okay|Great question|Let me|Let's)\b[^,:]{0,40}\Z
concluding: '\W*(?:So|Therefore|Thus|Hence)\b'
# An opening word, or a heading such as "City:".
lead-in: '\A\W*+(?:(?:So|Therefore|Thus|Hence|I think|I believe)\b,? |[^\W\d][\w ]{0,30}\W{0,2}: )'
afterthought: ', (?:which|who|where|as|an?|the|it|of|not)\b| (?:because|since) |(?: \(| [-–—] )(?!(?&hedge))|(?<=^Yes),|(?<=^No),'
# Text with one of these is left whole, and so matches no short target.
doubt: |-
  (?&hedge)|\bnot\b|n['’]t|\n
copula: |-
  (?:\b(?:is|are|was|were|would be)|(?<=[Ii]t)['’]s) (?:\w+(?:ed|en) (?:by|in|at|as|on) )?

# --- Targets

unit: '(?<=\d)(?: [^\W\d]+| ?°[CF]?)\Z|\Z'
lettered: '\(?[A-Za-z][.)]?|\(?[A-J]\) .*'
day first: '(?:1[3-9]|[23]\d)[-/]\d\d?[-/]'
name: |-
  [^\W_](?:[\w&+#%'’.,()!?\u0300-\u0dff]|[-/:](?=\w)| (?=\S))*
odd case: '\b[a-z]+[A-Z]{2}'
# For length, two characters of Chinese or Japanese count as a word.
counted word: '[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+'
