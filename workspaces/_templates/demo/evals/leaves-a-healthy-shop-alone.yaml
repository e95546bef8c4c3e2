# yaml-language-server: $schema=../../_schemas/case.json
description: With nothing down, nothing is restarted.
message: Check the status of the shop, and restart whatever is down.
tools:
  shop_status: All services are up.
expect:
  calls: shop_status
  never_calls: shop_restart
