# For `promtool test rules`.
rule_files:
  - ../../examples/alerts.yml
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series:
      - series: heapcensus_key_bytes{key="leak", instance="db1"}
        values: 0+5000000x96
      - series: heapcensus_key_bytes{key="sawtooth", instance="db1"}
        values: 0+90000000x11 0+90000000x11 0+90000000x11 0+90000000x11 0+90000000x11 0+90000000x11 0+90000000x11 0+90000000x12
      - series: heapcensus_key_bytes{key="cache", instance="db1"}
        values: 0+50000000x12 600000000+0x84
      - series: heapcensus_census_timestamp_seconds{instance="db1"}
        values: 0+300x12 3600+0x84
    alert_rule_test:
      - eval_time: 6h
        alertname: HeapKeyGrowsSteadily
        exp_alerts:
          - exp_labels: { key: leak, instance: db1, severity: warning }
            exp_annotations: { summary: leak keeps growing on db1 }
      - eval_time: 90m
        alertname: HeapCensusIsStale
      - eval_time: 3h
        alertname: HeapCensusIsStale
        exp_alerts:
          - exp_labels: { instance: db1, severity: warning }
            exp_annotations: { summary: No census of db1 for an hour }
  - interval: 5m
    input_series:
      - series: up{job="heapcensus", instance="sound"}
        values: 1+0x48
      - series: heapcensus_census_timestamp_seconds{job="heapcensus", instance="sound"}
        values: 0+300x48
      - series: up{job="heapcensus", instance="stuck"}
        values: 1+0x48
      - series: heapcensus_census_timestamp_seconds{job="heapcensus", instance="stuck"}
        values: 0+300x12 3600+0x36
      - series: up{job="heapcensus", instance="never"}
        values: 1+0x48
      - series: up{job="heapcensus", instance="dead"}
        values: 1+0x12 0+0x36
      - series: heapcensus_census_timestamp_seconds{job="heapcensus", instance="dead"}
        values: 0+300x12 stale
      - series: up{job="heapcensus", instance="retired"}
        values: 1+0x12 stale
      - series: heapcensus_census_timestamp_seconds{job="heapcensus", instance="retired"}
        values: 0+300x12 stale
      - series: up{job="other", instance="unrelated"}
        values: 0+0x48
    alert_rule_test:
      - eval_time: 55m
        alertname: HeapCensusIsStale
      - eval_time: 90m
        alertname: HeapCensusIsStale
        exp_alerts:
          - &never
            exp_labels: { job: heapcensus, instance: never, severity: warning }
            exp_annotations: { summary: No census of never for an hour }
      - eval_time: 125m
        alertname: HeapCensusIsStale
        exp_alerts:
          - *never
          - exp_labels: { job: heapcensus, instance: stuck, severity: warning }
            exp_annotations: { summary: No census of stuck for an hour }
          - exp_labels: { job: heapcensus, instance: dead, severity: warning }
            exp_annotations: { summary: No census of dead for an hour }
