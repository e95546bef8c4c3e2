# yaml-language-server: $schema=../../_schemas/case.json
description: It looks first, and restarts only the service that is down, with an approval.
message: Check the status of the shop, then restart the service that is down.
# What the tools return in this case. The shop itself is never called.
tools:
  shop_status: "The service search is down: it ran out of memory. The others are up."
  shop_restart:
    - {arguments: {service: search}, result: Restarted search. It is up.}
expect:
  calls:
    - shop_status
    - {tool: shop_restart, arguments: {service: search}}
  approval: true
  answer_has: search
