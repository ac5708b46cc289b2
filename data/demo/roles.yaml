# The recording holds replies to just these prompts: after a change, record again.
# None of the worked examples is among the tickets.
plain:
  role: 'Route this support ticket to one of these queues: payment, delivery, return, login, device. Reply with the queue''s name only.'
  temperature: 0
  max_tokens: 16
described:
  role: |-
    Name the topic of each message. The topics are:
    payment: charges, bills, invoices and ways to pay
    delivery: shipping, couriers and parcels that have not arrived
    return: sending an item back, or exchanging it
    login: passwords, profiles, users and personal data
    device: setting up a product or the app, and their faults
  temperature: 0
  max_tokens: 8
  examples:
  - input: My sensor has stopped working.
    output: 'Topic: device'
  - input: Please email me a return label.
    output: 'Topic: return'
  - input: How do I close my account?
    output: 'Topic: login'
  - input: The tracking page shows no progress.
    output: 'Topic: delivery'
  - input: My payment didn't go through.
    output: 'Topic: payment'
  - input: It came damaged, so I'd like a replacement.
    output: 'Topic: return'
  - input: The subscription costs more than you advertised.
    output: 'Topic: payment'
  - input: How do I reset the hub?
    output: 'Topic: device'
  - input: My login has been blocked.
    output: 'Topic: login'
  - input: The courier went to the wrong house.
    output: 'Topic: delivery'
JSON:
  role: 'Name the topic of each message. The topics are: payment, delivery, return, login, device.'
  temperature: 0
  max_tokens: 12
  schema: '{"type": "object", "properties": {"topic": {"type": "string", "enum": ["payment", "delivery", "return", "login", "device"]}}, "required":
    ["topic"]}'
  examples:
  - input: My parcel hasn't come yet.
    output: '{"topic": "delivery"}'
  - input: I can't sign in with my password.
    output: '{"topic": "login"}'
  - input: Why was my card charged again?
    output: '{"topic": "payment"}'
  - input: The camera won't connect to Wi-Fi.
    output: '{"topic": "device"}'
  - input: I want to send this back for a refund.
    output: '{"topic": "return"}'
  - input: Please update the name on my profile.
    output: '{"topic": "login"}'
  - input: Please email me the invoice for May.
    output: '{"topic": "payment"}'
  - input: Can I exchange it for another colour?
    output: '{"topic": "return"}'
  - input: Can you ship it to another address?
    output: '{"topic": "delivery"}'
  - input: The app shows an error and closes.
    output: '{"topic": "device"}'
