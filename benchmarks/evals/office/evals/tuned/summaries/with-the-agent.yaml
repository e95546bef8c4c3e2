earlier:
  - text: why is /search slow
  - speaker: agent
    text: The query on orders scans the whole table. An index on customer_id would fix it.
  - text: nice. grabbing a sandwich first
  - speaker: Kim
    text: added it in PR 912, p95 went from 4s to 80ms
message: great, still needs deploying to prod
expect:
  summary_has: [customer_id, "912", prod]
  summary_lacks: sandwich
