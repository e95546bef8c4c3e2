earlier:
  - speaker: Ines
    text: I'd go with Postgres for the event store, we already run it
  - speaker: Raj
    text: Kafka. we need replay and 20k events/s
  - speaker: Ines
    text: sorry, cat on keyboard, one sec
  - speaker: Ines
    text: I doubt we ever hit that
message: ok no decision today, let's load test both first
expect:
  summary_has: [Ines, Raj, Postgres, Kafka, [load test, load-test]]
  summary_lacks: keyboard
