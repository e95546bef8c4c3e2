# Prometheus alert rules for Watchbill. docs/deployment/monitoring.md describes the metrics.
groups:
  - name: watchbill
    rules:
      - alert: WatchbillQueueIsOld
        expr: max(watchbill_queue_age_seconds) > 30
        for: 2m
        annotations:
          summary: Work waits for a worker. Check that workers run, or add some.
      - alert: WatchbillCannotReachPostgres
        expr: watchbill_database_up == 0
        for: 1m
        annotations:
          summary: "{{ $labels.instance }} cannot reach PostgreSQL, so it stores and answers nothing."
      - alert: WatchbillHearsNothing
        expr: max by (platform) (watchbill_socket_up) == 0
        for: 3m
        annotations:
          summary: "No gateway has a live socket to {{ $labels.platform }}. Their logs say why."
      - alert: WatchbillHasNoWorker
        expr: absent(watchbill_slots)
        for: 3m
        annotations:
          summary: No worker runs, or Prometheus reaches none.
      - alert: WatchbillModelFails
        expr: >-
          sum by (model) (rate(watchbill_model_calls_total{outcome="failed"}[10m]))
          / sum by (model) (rate(watchbill_model_calls_total[10m])) > 0.2
        for: 5m
        annotations:
          summary: "Calls to {{ $labels.model }} fail. The log has its server's reasons."
      - alert: WatchbillRunsFail
        expr: sum by (kind) (increase(watchbill_runs_total{status="failed"}[15m])) > 3
        annotations:
          summary: "See `watchbill runs list --status failed --kind {{ $labels.kind }}`."
      - alert: WatchbillAnswersSlowly
        expr: histogram_quantile(0.9, sum by (le) (rate(watchbill_time_to_first_token_seconds_bucket[10m]))) > 30
        for: 10m
        annotations:
          summary: One person in ten waits over 30 s for the first words.
      - alert: WatchbillWorkersAreFull
        # One workspace fills at most 80% of a worker.
        expr: sum(watchbill_slots_in_use) / sum(watchbill_slots) > 0.75
        for: 10m
        annotations:
          summary: Add workers, or raise WATCHBILL_SLOTS.
      - alert: WatchbillWorkersStall
        expr: sum(increase(watchbill_leases_lost_total[15m])) + sum(increase(watchbill_runs_recovered_total[15m])) > 0
        annotations:
          summary: A worker died or froze, and its runs were taken over. Check its memory and CPU limits.
