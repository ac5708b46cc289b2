# What is rewritten in a reply before a kind of answer is read from it: a Python regular expression, and what takes its
# place. They are applied in order. Answers that are compared exactly, and JSON, are left as they are.

markup:
  # Markdown's other emphasis, a heading's marks, a link's address, and a citation.
  '_(?:(?<!\w_)_?(?=[^\W_])|(?<=[^\W_]_)_?(?!\w))': '**'
  '\A#{1,6} ': ''
  '\[([^\[\]\n]{1,200}+)\]\(https?://[^\s)]{1,500}+\)': '\1'
  '\[(?<=[a-z]{3} \[)\d\d?\](?=[.,]|\Z)': ''
  # HTML's emphasis, and the token that ends a turn.
  '</?(?:b|strong)>': '**'
  '</?(?:i|em|u|p|s|code)>|<\|\w{1,30}\|>': ''
  # Any other tag names what it holds, as a heading would.
  '<(\w{2,30})>(?=[^<]{1,2000}+</\1>)': '\1: '
  '</\w{2,30}>': "\n\n"
  '\\(?:text|math)\w{0,6}\{([^{}]{0,200}+)\}': '\1'

numbers:
  # LaTeX.
  '\\[dt]?frac\{(\d+)\}\{(\d+)\}|\\[dt]?frac(\d)(\d)': '\1\3/\2\4'
  '(?=[ ×x*\\]) ?(?:[×x*]|\\times) ?10\^\{?(-?\d+)\}?': 'e\1'
  '\{(,)\}|\\[,!]|\\([%$])|\^\{?\\circ\}?': '\1\2'
  # What ½ has become, and Swiss and Indian thousands.
  '⁄': '/'
  "['’](?<=\\d.)(?=\\d{3}(?!\\d))": ''
  ',(?<=\d,)(?<!\d{3},)(?=(?:\d\d,){1,5}\d{3}(?!\d))|,(?<=,\d\d,)(?=\d{3}(?!\d))': ''
  # A letter is a scale only after money: 5 M and 300 K are units.
  '([$€£¥₹][\d.,]{1,20}+) ?K\b': '\1 thousand'
  '([$€£¥₹][\d.,]{1,20}+) ?(?:[Mm]|mn)\b': '\1 million'
  '([$€£¥₹][\d.,]{1,20}+) ?(?:B|bn)\b': '\1 billion'
