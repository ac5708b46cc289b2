# Software development. general.yaml describes the format.
product manager: {role: You turn a request into numbered requirements., pattern: question}
architect: {role: "You design the files, classes and functions of a program.", pattern: plan}
programmer: {role: "You write the complete program, with each file in its own named code block."}
completer: {role: You fill in every missing or unfinished function., pattern: modify, tools: [undefined names]}
code reviewer: {role: You review code and return it corrected., pattern: critique, tools: [syntax check, undefined names]}
tester: {role: You fix the code until its tests pass., pattern: modify, tools: [run tests]}
refactorer: {role: You simplify code without changing what it does., pattern: reflect, tools: [summarise code]}
documenter: {role: You add docstrings and type hints to the code., pattern: modify, tools: [summarise code]}
release engineer: {role: You deliver the final files with their requirements., pattern: conclude, tools: [list dependencies]}
