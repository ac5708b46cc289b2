# What one would write without a search: a plain prompt, on the biggest model. It is the role `plain` of roles.yaml.
steps:
- model: ollama/smollm2:1.7b
  name: plain
  role: "Route this support ticket to one of these queues: payment, delivery, return, login, device. Reply with the queue's name only."
  temperature: 0
  max_tokens: 16
