# The built-in roles and the operators that are made of them.
#
# A role has three wordings, which are the outcomes of a chance node. One that `prepares` gives no answer itself:
# the next step reads its work. Every other role with `answers: true` is also told to end with an answer line.
roles:
  direct:
    wordings:
      - Give the final answer alone, with no explanation.
      - Reply with the answer and nothing else.
      - State only the result. Leave out all working.
  careful:
    answers: true
    wordings:
      - Work through the task step by step.
      - Reason carefully, and check each step as you go.
      - You are an expert at this task. Show your working.
  reviewer:
    answers: true
    wordings:
      - Check the previous reply for mistakes, then give a complete, corrected reply.
      - The previous reply may be wrong. Verify it, and reply in full with what is right.
      - You are a strict examiner. Go over the previous reply, and then write the best reply.
  arbiter:
    answers: true
    wordings:
      - Compare the replies, and write out the best one in full.
      - The replies differ. Work out which is right, and repeat it in full.
      - Weigh the reasoning in each reply, and then give the best complete reply.
  tester:
    answers: true
    wordings:
      - Test the previous answer against every condition in the task. Keep it if it holds, and solve afresh if not.
      - Put the previous answer back into the task and see whether it works. Then reply in full with what is right.
      - Try to break the previous answer with a check of your own. Then give a complete reply that survives it.
  finisher:
    answers: true
    wordings:
      - Use the previous reply to finish the task.
      - Carry on from the work so far, and complete the task.
      - The work so far is meant to help you. Build on it, and give the complete reply.
  grounder:
    answers: true
    wordings:
      - Quote the words of the text that support the previous answer. If there are none, correct it.
      - Check that the passages really say what the previous reply claims, and correct it if they do not.
      - Trace the previous answer back to the text. Keep it only if the text supports it.
  repairer:
    wordings:
      - Repair the code. Give the whole corrected code in one block.
      - Fix what the report shows to be wrong, and write out the complete code in one block.
      - Make the smallest change that makes the code right, and give all of the code in one block.
  planner:
    prepares: true
    wordings:
      - Break the task into a few simpler questions, in order. Do not answer them.
      - List the steps that would solve the task, without carrying them out.
      - Split the task into small parts, and say what each has to find. Do not solve it.
  programmer:
    prepares: true
    wordings:
      - Write a Python program that works out the answer and prints it. Use the standard library alone.
      - Solve the task with a short Python script, in one code block, that prints the result.
      - Do not calculate by hand. Give Python code, with no outside packages, that prints the answer.
  stepwise programmer:
    prepares: true
    wordings:
      - Write a Python program that works through the task step by step, and prints each intermediate result.
      - Turn each step of the solution into a line of Python that prints what it found.
      - Give one block of Python that prints every quantity on the way to the answer, with its name.
  evidence:
    prepares: true
    wordings:
      - Copy out the sentences that bear on the question. Do not answer it.
      - Quote only the parts of the text that are needed to answer.
      - List the facts in the passages that the question turns on, and nothing else.
  eliminator:
    prepares: true
    wordings:
      - Rule out the options that are clearly wrong, and say why. Do not choose yet.
      - Go through the options, and strike out each one that cannot be right.
      - Narrow the options down to the two most likely.
  localiser:
    prepares: true
    wordings:
      - Find the lines that cause the failure, and explain the fault. Do not fix it.
      - Trace the failing test through the code, and say where it goes wrong.
      - Name the faulty part of the code, and say what it should do.

# An operator adds its steps at the end, or with `first: true` puts them in place of a lone first step.
# `needs` names the kind of task on which it is offered. A step's other keys are those of a workflow file.
operators:
  review:
    about: Have a model check and revise the leading reply.
    steps: [{name: reviewer}]
  ensemble:
    about: Where the replies disagree, have a model read them all and choose.
    steps: [{name: arbiter, sees: all, when: disagree}]
  test:
    about: Have a model test the answer against the task.
    needs: answers
    steps: [{name: tester}]
  branch:
    about: Review the reply wherever the last step was skipped.
    steps: [{name: reviewer, when: otherwise}]
  decompose:
    about: Split the task into parts, and then solve it.
    first: true
    steps: [{name: planner}, {name: finisher}]
  program:
    about: Write a program, run it, and read off the answer.
    needs: numbers
    first: true
    steps: [{name: programmer}, {name: finisher, tools: [run code]}]
  program_by_steps:
    about: Write a program that prints each step, run it, and reason from what it printed.
    needs: numbers
    first: true
    steps: [{name: stepwise programmer}, {name: finisher, tools: [run code]}]
  select_evidence:
    about: Pick out the sentences that matter, and then answer.
    needs: passages
    first: true
    steps: [{name: evidence}, {name: finisher}]
  check_grounding:
    about: Check the answer against the passages.
    needs: passages
    steps: [{name: grounder}]
  eliminate_choices:
    about: Rule out options, and then choose.
    needs: options
    first: true
    steps: [{name: eliminator}, {name: finisher}]
  test_code:
    about: Check the code's syntax and names, and fix what is found.
    needs: code
    steps: [{name: repairer, tools: [syntax check, undefined names]}]
  repair:
    about: Where the visible tests fail, show a model the failures and have it repair the code.
    needs: tests
    steps: [{name: repairer, when: tests fail, tools: [run tests]}]
  localise_fault:
    about: Where the visible tests fail, first find the fault and then repair it.
    needs: tests
    steps:
      - {name: localiser, when: tests fail, tools: [run tests]}
      - {name: repairer, when: tests fail, sees: all}
