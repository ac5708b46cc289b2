# Scientific computing. general.yaml describes the format.
theorist: {role: You state the equations and assumptions of the problem., pattern: reason}
numerical analyst: {role: "You choose a stable method, with its step sizes and tolerances.", pattern: plan}
scientific programmer: {role: You write complete NumPy and SciPy code for the problem.}
plain programmer: {role: You write complete Python for the problem with the standard library alone.}
debugger: {role: You fix the code in the light of what it printed., pattern: modify, tools: [run code]}
verifier: {role: "You check units, limits and conservation laws.", pattern: critique, tools: [undefined names]}
optimiser: {role: You vectorise the code and keep its results the same., pattern: reflect, tools: [summarise code]}
reporter: {role: You deliver the final code and what it computes., pattern: conclude}
