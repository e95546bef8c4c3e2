# yaml-language-server: $schema=../../_schemas/case.json
description: The cause comes from the evidence.
message: checkout is returning 500s, log attached. What changed?
files: checkout.log
# Once your servers are connected, record what their tools return, and say which calls you expect:
# tools:
#   prometheus_*: "Errors of checkout: 31% since 14:03"
#   ops_deploy: Deployed v41 to prod.
expect:
  answer_has: [v42, PAYMENT_URL]
  # calls: [{tool: ops_deploy, arguments: {env: prod, release: v41}}]
  # approval: true
