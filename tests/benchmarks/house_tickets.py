"""Support tickets of which a fifth follow house rules, and scripted models that can learn them from a prompt.

A ticket names a topic, whose queue any model can guess, and sometimes a product whose tickets go elsewhere. A model
follows a house rule only if its prompt states it, and the small one slips on a few rows whatever it is told. Worked
examples teach these models nothing. Asked for a new instruction, the big model keeps the rules that it finds in the
request, and adds up to `rules_a_rewrite` for the products that it sees beside a right answer. The small one cannot.
"""

import re
import zlib

import numpy as np

import moflow_nb as mf

TOPICS = {"invoice": "billing", "parcel": "shipping", "password": "accounts", "crash": "technical"}
PRODUCTS = ["Atlas", "Borealis", "Cinder", "Dune", "Ember", "Fjord", "Glacier", "Harbor", "Isle", "Juniper", "Kestrel"]
QUEUES, INSTRUCTION = [*TOPICS.values()], "Route the ticket to billing, shipping, accounts or technical."
RULE, TICKET = re.compile(r"Send every (\w+) ticket to (\w+)\."), re.compile(r"Ticket (\d+): my (\w+) for (\w+)")
PRICES = {"small": mf.Price(0.1, 0.4), "big": mf.Price(2.5, 10)}
GOAL, MOST_USD = 0.95, 0.256  # on the test rows; what a method may spend to get there


class House:
    """One seed's rules, rows and models."""

    def __init__(self, seed, rows=300, rules=6, slips=0.02, rules_a_rewrite=3):
        self.rng, self.seed, self.slips, self.rules_a_rewrite = (
            np.random.default_rng(seed),
            seed,
            slips,
            rules_a_rewrite,
        )
        self.rules = {str(each): QUEUES[self.rng.integers(4)] for each in self.rng.permutation(PRODUCTS)[:rules]}
        self.rows, self.test_rows = [*map(self.ticket, range(rows))], [*map(self.ticket, range(rows, rows + 1000))]
        self.models = [mf.function_model(self.model(name), name=name, price=usd) for name, usd in PRICES.items()]
        self.requests = []

    def ticket(self, number):
        ruled = self.rng.random() < 0.2
        product = self.rng.choice([each for each in PRODUCTS if (each in self.rules) == ruled])
        topic = self.rng.choice([each for each in TOPICS if TOPICS[each] != self.rules.get(product)])
        text = f"Ticket {number}: my {topic} for {product} has gone wrong again, and I would like it put right today."
        return {"input": text, "target": self.rules.get(product, TOPICS[topic])}

    def model(self, name):
        def reply(messages):
            self.requests.append((name, messages))
            last = messages[-1]["content"]
            if "```" in last:
                return self.rewrite(last) if name == "big" else "I am not sure what to write."
            if not (ticket := TICKET.search(last)):
                return "I cannot say."
            told = dict(RULE.findall(" ".join(message["content"] for message in messages)))
            if name == "small" and zlib.crc32(f"{self.seed} {ticket[1]}".encode()) % 1000 < 1000 * self.slips:
                return QUEUES[int(ticket[1]) % 4]
            return told.get(ticket[3], TOPICS[ticket[2]])

        return reply

    def rewrite(self, request):
        known = dict(RULE.findall(request))
        cases = [(ticket[3], request[ticket.end() :].split("Ticket ")[0]) for ticket in TICKET.finditer(request)]
        new = {
            name: self.rules[name] for name, rest in cases if name not in known and self.rules.get(name, "\0") in rest
        }
        rules = [*known.items(), *list(new.items())[: self.rules_a_rewrite]]
        return "\n".join(
            ["```", INSTRUCTION, *(f"Send every {name} ticket to {queue}." for name, queue in rules), "```"]
        )

    def accuracy(self, flow):
        runs = flow.map([row["input"] for row in self.test_rows], progress=False)
        return float(np.mean([run.answer == row["target"] for run, row in zip(runs, self.test_rows, strict=True)]))
