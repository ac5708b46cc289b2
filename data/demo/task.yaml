# The recording holds replies to just these prompts: after a change, record again.
instruction: Solve the problem.
roles:
  answer only:
    examples:
    - input: Ann has 14 hats and gets 3 more. How many hats does Ann have?
      output: '17'
    - input: There are 3 bags with 5 nuts in each. How many nuts are there?
      output: '15'
    - input: Bo has 12 figs, eats 4 and picks 6. How many figs does Bo have?
      output: '14'
  show working:
    examples:
    - input: Ann has 14 hats and gets 3 more. How many hats does Ann have?
      output: '14 + 3 = 17

        Answer: 17'
    - input: There are 3 bags with 5 nuts in each. How many nuts are there?
      output: '3 * 5 = 15

        Answer: 15'
    - input: Bo has 12 figs, eats 4 and picks 6. How many figs does Bo have?
      output: '12 - 4 + 6 = 14

        Answer: 14'
