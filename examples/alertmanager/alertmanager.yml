route:
  receiver: watchbill
  group_by: [alertname, service]
  # Short, so that the example is quick. Alertmanager's defaults are 30s and 5m.
  group_wait: 1s
  group_interval: 1s

receivers:
  - name: watchbill
    webhook_configs:
      - url: http://127.0.0.1:8790/webhooks/sre/alerts
        send_resolved: true
        http_config:
          authorization:
            # Beside this file. It holds the value of ALERTS_TOKEN.
            credentials_file: token
