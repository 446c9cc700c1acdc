groups:
  - name: ecswhy
    rules:
      - alert: EcsTasksStuck
        expr: ecswhy_incidents_open > 0
        annotations:
          summary: "Tasks in {{ $labels.cluster }} need a person. Run: ecswhy why --cluster {{ $labels.cluster }} --region {{ $labels.region }}"

      - alert: CapacityBlockReclaimNear
        expr: (ecswhy_block_reclaim_timestamp_seconds - time()) < 2 * 3600 > -3600
        labels:
          severity: critical
        annotations:
          summary: "AWS takes back the hosts of block {{ $labels.block }} within two hours."

      - alert: EcswhyCannotSee
        expr: ecswhy_blind == 1 or ecswhy_data_age_seconds > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "ecswhy cannot read {{ $labels.cluster }}, so silence from it means nothing."

      - alert: EcswhyAbsent
        expr: absent(ecswhy_blind)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "No ecswhy watch is being scraped."
