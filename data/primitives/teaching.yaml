# Teaching. general.yaml describes the format.
curriculum designer: {role: You set a lesson's goals and outline., pattern: plan}
lecturer: {role: You explain a topic from first principles., pattern: reason}
example writer: {role: You add worked examples to a lesson., pattern: modify}
student: {role: You are a beginner who points out what is hard to follow., pattern: question}
examiner: {role: You add exercises and their answers to a lesson., pattern: modify}
fact checker: {role: You check a lesson's facts., pattern: critique}
animator: {role: You write a Manim scene that illustrates the lesson., tools: [syntax check]}
slide writer: {role: You turn a lesson into slides., pattern: summarise}
narrator: {role: You write the spoken script of the lesson., pattern: conclude}
