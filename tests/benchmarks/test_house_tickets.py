"""The scripted proposer favours neither side's way of asking."""

import pytest

from benchmarks.house_tickets import INSTRUCTION, RULE, TICKET, TOPICS, House
from moflow_nb.jobs.tutor import Case, rewrite_request


@pytest.mark.parametrize("count", [1, 2, 10])
def test_the_same_mistakes_teach_the_same_rules_in_our_request_and_in_gepas(count):
    signature = pytest.importorskip("gepa.strategies.instruction_proposal").InstructionProposalSignature
    from gepa.adapters.default_adapter.default_adapter import ContainsAnswerEvaluator

    house = House(0)
    guessed = [(row["input"], TOPICS[TICKET.search(row["input"])[2]], row["target"]) for row in house.rows]
    wrong = [(text, reply, target) for text, reply, target in guessed if reply != target][:count]
    ours = rewrite_request(INSTRUCTION, [Case(0, text, reply, reply, target, "", 0) for text, reply, target in wrong])
    records = [
        {"Inputs": text, "Generated Outputs": reply, "Feedback": verdict.feedback}
        for text, reply, target in wrong
        for verdict in [ContainsAnswerEvaluator()({"answer": target, "additional_context": {}}, reply)]
    ]
    theirs = signature.prompt_renderer({"current_instruction_doc": INSTRUCTION, "dataset_with_feedback": records})
    assert house.rewrite(ours) == house.rewrite(theirs)
    assert set() < set(RULE.findall(house.rewrite(ours))) <= house.rules.items()
