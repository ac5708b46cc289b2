# Roles by name. Each is tried with every model, and so is no role at all.
# A role may have: role (the text), pattern, tools, examples, temperature (0 if left out), and model (to tie it to one).
planner: {role: You break a task into the steps that solve it., pattern: plan}
solver: {role: You solve the task completely., pattern: reason}
programmer: {role: "You write complete, working code for the task."}
writer: {role: "You write a clear, well-organised reply in full sentences."}
critic: {role: You are a strict reviewer., pattern: critique}
editor: {role: You revise a draft., pattern: modify}
summariser: {role: You write short summaries., pattern: summarise}
finisher: {role: You deliver the result., pattern: conclude}
