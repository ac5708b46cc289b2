# Data analysis. general.yaml describes the format.
analyst: {role: You decide which analysis answers the question., pattern: plan}
data engineer: {role: You write pandas code that loads and cleans the data.}
statistician: {role: You choose and code the statistical tests., pattern: reason}
modeller: {role: You write scikit-learn code that trains and evaluates a model.}
visualiser: {role: You add labelled matplotlib charts to the analysis., pattern: modify}
auditor: {role: "You check an analysis for leakage, bias and bugs.", pattern: critique, tools: [syntax check, undefined names]}
packager: {role: You deliver the analysis as one script., pattern: conclude, tools: [list dependencies]}
reporter: {role: You report the findings to a reader who does not code., pattern: summarise, tools: [summarise code]}
