# Alerts for Prometheus: list this file under rule_files. The metrics come from
#   pmp watch -b mariadbd --metrics /var/lib/prometheus/node-exporter/pmp-mariadbd.prom
groups:
  - name: pmp
    rules:
      - alert: ServerStalled
        expr: pmp_stalled == 1 and time() - pmp_last_round_timestamp_seconds < 60
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.exe }} on {{ $labels.instance }} is stalled'
          description: Run pmp why -b {{ $labels.exe }} there, to see who holds it up.

      # A stall can begin and end between two scrapes.
      - alert: ServerStallsOften
        expr: increase(pmp_stalls_total[15m]) >= 3
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.exe }} on {{ $labels.instance }} has stalled three times in 15 minutes'

      - alert: StallWatcherSilent
        expr: time() - pmp_last_round_timestamp_seconds >= 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: 'pmp watch has not sampled {{ $labels.exe }} on {{ $labels.instance }} for minutes'
