# Prometheus rules for Freshet. Each alert has an entry in the runbook, in docs/operating.md.
# One `job` is one deployment. An edge reports to whichever node it polls, so reads are summed.
groups:
  - name: freshet-traffic
    rules:
      - record: freshet:reads:rate5m
        expr: sum by (job, tier) (rate(freshet_reads_total[5m]))
      - record: freshet:hits:rate5m
        expr: sum by (job, tier) (rate(freshet_reads_total{outcome=~"memory|store|stale|unverified"}[5m]))
      - record: freshet:hit_ratio:rate5m
        expr: freshet:hits:rate5m / freshet:reads:rate5m
      # The last hour is left out, so that a drop does not become its own baseline.
      - record: freshet:hit_ratio:baseline
        expr: sum_over_time(freshet:hits:rate5m[1d] offset 1h) / sum_over_time(freshet:reads:rate5m[1d] offset 1h)

      - alert: FreshetHitRatioDropped
        expr: freshet:hit_ratio:rate5m < freshet:hit_ratio:baseline - 0.1 and freshet:reads:rate5m > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.tier }}'s hit ratio is {{ $value | humanizePercentage }}, over 10 points below its usual."
      - alert: FreshetEvicting
        expr: sum by (job, tier) (rate(freshet_evictions_total[5m])) / freshet:reads:rate5m > 0.1 and freshet:reads:rate5m > 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.tier }} evicts an entry on more than one read in ten."
      - alert: FreshetReadsFailing
        expr: sum by (job, tier) (rate(freshet_reads_total{outcome=~"error|unverified"}[5m])) / freshet:reads:rate5m > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Over 1% of the {{ $labels.tier }}'s reads fail or are served unverified."
      # An idle edge does not poll, so only one that has been busy can fall silent.
      - alert: FreshetEdgesSilent
        expr: sum by (job) (rate(freshet_edge_polls_total[5m])) == 0 and sum by (job) (increase(freshet_edge_polls_total[1d])) > 5000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "No edge has polled the log for ten minutes."

  - name: freshet-correctness
    rules:
      - alert: FreshetAuditMismatch
        expr: sum by (job, tier) (increase(freshet_audits_total{result="mismatch"}[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "The {{ $labels.tier }} served a hit that differs from the tier behind it."
      - alert: FreshetWatchFault
        expr: max by (job) (freshet_watch_faults) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "A watched table's trigger is missing, disabled or broken. Run freshet doctor."
      # If you have changed max_lag, change this with it.
      - alert: FreshetLogLag
        expr: freshet_log_lag_seconds > 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is more than max_lag behind the purge log."
      - alert: FreshetLogBacklog
        expr: max by (job) (freshet_log_pending) > 10000
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Pending purges are piling up in Postgres."

  - name: freshet-servers
    rules:
      - alert: FreshetRedisDown
        expr: freshet_redis_breaker_open == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is working without Redis."
      - alert: FreshetReplicaDown
        expr: min by (job, replica) (freshet_replica_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The replica {{ $labels.replica }} is not taking reads."
      - alert: FreshetReplicaLag
        expr: max by (job, replica) (freshet_replica_lag_seconds) > 5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The replica {{ $labels.replica }} is more than 5 seconds behind."
