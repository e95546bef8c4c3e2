earlier:
  - text: do we still need the old S3 bucket acme-exports?
  - speaker: Mia
    text: billing read from it last year, no idea if it still does
  - speaker: Ben
    text: unrelated but that match last night!!
  - speaker: Mia
    text: I'll ask Carlos on Thursday
message: ok, nobody deletes it until then
expect:
  summary_has: [acme-exports, Carlos, Thursday]
  summary_lacks: last night
