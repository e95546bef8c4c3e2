earlier:
  - speaker: Nora
    text: "decided in retro: no more deploys on Fridays"
  - speaker: Jon
    text: finally 🎉 pizza to celebrate?
message: works for me
expect:
  facts_have: [deploy, Friday]
  facts_lack: pizza
