# How code stands in a reply or a task, as Python regular expressions. `(?&name)` stands for another pattern.
# The rules that use them are in nbs/3_workflows/33_code.ipynb.

# A block ends at a fence as long as the one that opened it, or where the reply does.
fenced: |-
  (?msx) (?: ^(?P<indent>\ *) | (?<!`)(?=```python\n) ) (?P<fence>`{3,}+|~{3,}+) (?P<info>[^`\n]*) \n
  (?P<code>.*?)
  (?: (?: ^(?P=indent)?\ {0,3} | (?<=[^\s`~]) ) (?P=fence) [`~]*+ [ \t\r]*+ $ | \Z )

# Where a block's file name is written.
file name: '([\w./-]{1,200}\.[A-Za-z]\w{0,7})'
name on fence: '(?:^|[\s:="])(?&file name)"?$'
name above: '(?i)[#*`\s]*+(?:\d+\. |file(?:name)?:)?[*`\s]*+(?&file name)[*`:\s]*'
quoted name: 'title=("(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*")$'

# Imports and definitions amid prose, with their bodies.
opening: '(?:def |async def |class |@|import \w|from \S+ import )'
definitions: '(?m)^(?&opening).*(?:\n(?:(?&opening)|[ \t#)]|\r?$).*)*'

# A call and its result in a docstring. NAMES stands for the task's functions.
example: '\b((?:NAMES)\(.*?\)) *#? ?(?:={1,3}>|==|->|➞|(?:should )?returns?)(.*?)[.,]?$'

# In tests: a name that the solution may have to define, and the errors that no solution could mend.
bare name: '(?<![\w.])(?!__)[^\W\d]\w*'
cannot run: '(Syntax|Indentation|Tab|Import|ModuleNotFound|FileNotFound|NotImplemented)Error'
