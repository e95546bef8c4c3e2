earlier:
  - speaker: Eva
    text: cert for api.example.com expires on Friday
  - text: I'll renew it today
  - speaker: Eva
    text: also Hugo needs access to Grafana
  - speaker: Luc
    text: gorgeous weather out there btw
  - speaker: Luc
    text: I gave Hugo the viewer role
message: cool
expect:
  summary_has: [api.example.com, Friday, Hugo, Grafana]
  summary_lacks: weather
