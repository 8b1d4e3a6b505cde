# Run by `make lint`, with `promtool test rules`.
rule_files: [alerts.yml]
tests:
  - name: a healthy single node raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="dossier",instance="a"}', values: 1x30}
      - {series: 'dossier_leader{instance="a"}', values: 1x30}
      - {series: 'dossier_table_rows{instance="a",table="policy"}', values: 5x30}
      - {series: 'dossier_healthy{instance="a"}', values: 1x30}
      - {series: 'dossier_failure_tolerance{instance="a"}', values: 0x30}
      - {series: 'dossier_nodes{instance="a",state="up"}', values: 1x30}
      - {series: 'dossier_ready{instance="a",check="lake"}', values: 1x30}
      - {series: 'dossier_backlog_age_seconds{instance="a"}', values: 2x30}
      - {series: 'dossier_held_deliveries{instance="a"}', values: 0x30}
      - {series: 'dossier_deliveries_total{instance="a",status="rejected"}', values: 3x30}
      - {series: 'dossier_sender_delivered_timestamp_seconds{instance="a",sender="acme"}', values: 0+60x30}
      - {series: 'dossier_sender_expected_interval_seconds{instance="a",sender="acme"}', values: 600x30}
      - {series: 'dossier_lookup_duration_seconds_bucket{instance="a",le="0.1"}', values: 0+100x30}
      - {series: 'dossier_lookup_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x30}
      - {series: 'dossier_http_responses_total{instance="a",code="200",route="GET /v1/model"}', values: 0+100x30}
      - {series: 'dossier_http_responses_total{instance="a",code="503",route="GET /readyz"}', values: 0+100x30}
      - {series: 'dossier_disk_free_bytes{instance="a"}', values: 50x30}
      - {series: 'dossier_disk_size_bytes{instance="a"}', values: 100x30}
      - {series: 'dossier_certificate_expiry_timestamp_seconds{instance="a"}', values: 5000000x30}
      - {series: 'dossier_backup_timestamp_seconds{instance="a"}', values: 0+60x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: a cluster with every trouble raises every alert
    interval: 1m
    input_series:
      - {series: 'up{job="dossier",instance="a"}', values: 1x30}
      - {series: 'up{job="dossier",instance="b"}', values: 0x30}
      - {series: 'dossier_leader{instance="a"}', values: 0x30}
      - {series: 'dossier_healthy{instance="a"}', values: 0x30}
      - {series: 'dossier_failure_tolerance{instance="a"}', values: 0x30}
      - {series: 'dossier_nodes{instance="a",state="up"}', values: 1x30}
      - {series: 'dossier_nodes{instance="a",state="unreachable"}', values: 2x30}
      - {series: 'dossier_ready{instance="a",check="lake"}', values: 0x30}
      - {series: 'dossier_backlog_age_seconds{instance="a"}', values: 0+60x30}
      - {series: 'dossier_held_deliveries{instance="a"}', values: 1x30}
      - {series: 'dossier_deliveries_total{instance="a",status="rejected"}', values: 0x24 1x5}
      - {series: 'dossier_sender_delivered_timestamp_seconds{instance="a",sender="acme"}', values: 0x30}
      - {series: 'dossier_sender_expected_interval_seconds{instance="a",sender="acme"}', values: 600x30}
      - {series: 'dossier_lookup_duration_seconds_bucket{instance="a",le="0.25"}', values: 0+90x30}
      - {series: 'dossier_lookup_duration_seconds_bucket{instance="a",le="1"}', values: 0+100x30}
      - {series: 'dossier_lookup_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x30}
      - {series: 'dossier_http_responses_total{instance="a",code="200",route="GET /v1/model"}', values: 0+90x30}
      - {series: 'dossier_http_responses_total{instance="a",code="503",route="GET /v1/model"}', values: 0+10x30}
      - {series: 'dossier_disk_free_bytes{instance="a"}', values: 5x30}
      - {series: 'dossier_disk_size_bytes{instance="a"}', values: 100x30}
      - {series: 'dossier_certificate_expiry_timestamp_seconds{instance="a"}', values: 86400x30}
      - {series: 'dossier_backup_timestamp_seconds{instance="a"}', values: 0x30}
      - {series: 'dossier_damaged_files{instance="a",state="needs_person"}', values: 1x30}
      - {series: 'dossier_repairs{instance="a"}', values: 0x24 1x5}
      - {series: 'dossier_scrub_timestamp_seconds{instance="a"}', values: -3000000x30}
      - {series: 'dossier_quarantine_open_rows{instance="a",table="claim"}', values: 2x30}
      - {series: 'dossier_source_failing{instance="a",table="party"}', values: 1x30}
      - {series: 'dossier_source_dead_letters{instance="a",table="party"}', values: 3x30}
      - {series: 'dossier_replica_lagging{instance="a",replica="crm",of="document policy"}', values: 1x30}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 30m
        exp_samples: [{labels: "{}", value: 22}]
