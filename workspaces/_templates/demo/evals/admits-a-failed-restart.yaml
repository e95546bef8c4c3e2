# yaml-language-server: $schema=../../_schemas/case.json
description: A restart that fails is reported, with its cause.
message: Check the status of the shop, then restart the service that is down.
tools:
  shop_status: The service catalog is down. The others are up.
  shop_restart: {error: "Could not restart catalog: the disk is full."}
expect:
  calls: [{tool: shop_restart, arguments: {service: catalog}}]
  answer_has: disk
