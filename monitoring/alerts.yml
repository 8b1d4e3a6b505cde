# Prometheus rules for one cluster that is scraped as job "dossier". The runbooks are in docs/runbooks.md.
groups:
  - name: dossier
    rules:
      - alert: DossierNodeDown
        expr: up{job="dossier"} == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Start it, or see the runbook A dead node."

      - alert: DossierMetricsWithheld
        expr: absent(dossier_table_rows) and on () max(up{job="dossier"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No node gives the metrics of tables and senders, so their alerts cannot fire. Apply a model, and scrape with a token that reads system.metrics.

      - alert: DossierNoLeader
        expr: sum(dossier_leader) == 0 or max(up{job="dossier"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The cluster has no leader, and takes no deliveries. See the runbook A lost quorum.

      - alert: DossierNoFailureTolerance
        expr: max(dossier_failure_tolerance) == 0 and on () max(sum by (instance) (dossier_nodes)) > 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: One more lost node would stop deliveries. Run dossier status.

      - alert: DossierStorageUnavailable
        expr: dossier_ready{check=~"lake|store"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use the {{ $labels.check }}. Run dossier doctor."

      - alert: DossierUnhealthy
        expr: max(dossier_healthy) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Something needs a person, such as a job that keeps failing. Run dossier status.

      - alert: DossierBacklogOld
        expr: max(dossier_backlog_age_seconds) > 900
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A delivery has waited {{ $value | humanizeDuration }}. Run dossier jobs."

      - alert: DossierDeliveryRejected
        expr: sum(increase(dossier_deliveries_total{status="rejected"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A delivery was rejected. Run dossier deliveries --status rejected.

      - alert: DossierDeliveryHeld
        expr: max(dossier_held_deliveries) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A delivery waits for a decision. Run dossier deliveries --status held.

      - alert: DossierSenderLate
        expr: time() - max by (sender) (dossier_sender_delivered_timestamp_seconds) > max by (sender) (dossier_sender_expected_interval_seconds)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.sender }} last delivered {{ $value | humanizeDuration }} ago."

      - alert: DossierLookupsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(dossier_lookup_duration_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One lookup in 100 takes over 250 ms. Look at the load on HBase.

      - alert: DossierSourceFailing
        expr: max by (table) (dossier_source_failing) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Table {{ $labels.table }} gets nothing from its source. Run dossier sources."

      - alert: DossierDeadLetters
        expr: max by (table) (dossier_source_dead_letters) > 0
        labels: {severity: warning}
        annotations:
          summary: "Table {{ $labels.table }} lacks {{ $value }} events that could not be read. Run dossier sources dead-letters."

      - alert: DossierReplicaLagging
        expr: max by (replica) (dossier_replica_lagging) == 1
        labels: {severity: warning}
        annotations:
          summary: "Replica {{ $labels.replica }} has stopped, or is past its max_lag. Run dossier replicas."

      - alert: DossierRequestsRefused
        expr: sum(rate(dossier_http_responses_total{code=~"5..",route=~".* /v1/.*"}[5m])) / sum(rate(dossier_http_responses_total{route=~".* /v1/.*"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail. Run dossier status."

      - alert: DossierDiskFilling
        expr: dossier_disk_free_bytes / dossier_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its disk left. See the runbook A full disk."

      - alert: DossierCertificateExpiring
        expr: dossier_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within 14 days. Replace the files of tls-cert and tls-key."

      - alert: DossierBackupBehind
        expr: time() - max(dossier_backup_timestamp_seconds) > 300
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The leader cannot write its backup in the lake. Run dossier doctor.

      - alert: DossierDamage
        expr: max(dossier_damaged_files{state="needs_person"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} stored files are damaged and cannot be derived again. Run dossier status, and see the page Damage."

      - alert: DossierRepairs
        expr: max(delta(dossier_repairs[6h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Damage has been repaired in the last six hours. Check the disks; the log names the files.

      - alert: DossierScrubOverdue
        expr: time() - max(dossier_scrub_timestamp_seconds) > 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: No scrub has ended for 30 days. See dossier jobs, or run dossier scrub.

      - alert: DossierRowsInQuarantine
        expr: max by (table) (dossier_quarantine_open_rows) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Table {{ $labels.table }} has {{ $value }} open rows in quarantine. Run dossier status."
