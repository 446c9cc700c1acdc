rule_files: [../docs/prometheus-rules.yml]
tests:
  - interval: 1m
    input_series:
      - series: ecswhy_incidents_open{cluster="ml", region="us-east-1", severity="critical"}
        values: 0 0 1 0
      - series: ecswhy_block_reclaim_timestamp_seconds{block="cr-1"}
        values: 7500+0x200
      - series: ecswhy_blind{cluster="ml"}
        values: 0 1+0x9
    alert_rule_test:
      - {alertname: EcsTasksStuck, eval_time: 1m}
      - alertname: EcsTasksStuck
        eval_time: 2m
        exp_alerts:
          - exp_labels: {cluster: ml, region: us-east-1, severity: critical}
            exp_annotations:
              summary: "Tasks in ml need a person. Run: ecswhy why --cluster ml --region us-east-1"
      - {alertname: CapacityBlockReclaimNear, eval_time: 4m}
      - alertname: CapacityBlockReclaimNear
        eval_time: 6m
        exp_alerts:
          - exp_labels: {block: cr-1, severity: critical}
            exp_annotations:
              summary: AWS takes back the hosts of block cr-1 within two hours.
      - {alertname: CapacityBlockReclaimNear, eval_time: 190m}
      - {alertname: EcswhyCannotSee, eval_time: 4m}
      - alertname: EcswhyCannotSee
        eval_time: 7m
        exp_alerts:
          - exp_labels: {cluster: ml, severity: warning}
            exp_annotations:
              summary: ecswhy cannot read ml, so silence from it means nothing.
      - {alertname: EcswhyAbsent, eval_time: 10m}
      - alertname: EcswhyAbsent
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No ecswhy watch is being scraped.
