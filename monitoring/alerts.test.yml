# Run with `promtool test rules monitoring/alerts.test.yml`. Each case lists every alert that
# fires, so it also shows which stay quiet.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a hit ratio is judged against its own past, and only under real traffic
    interval: 1m
    input_series:
      # 95% for two hours, then 70%.
      - { series: 'freshet_reads_total{job="drops", tier="edge", outcome="memory"}', values: 0+950x120 114700+700x60 }
      - { series: 'freshet_reads_total{job="drops", tier="edge", outcome="miss"}', values: 0+50x120 6300+300x60 }
      - { series: 'freshet_reads_total{job="always-low", tier="edge", outcome="store"}', values: 0+400x180 }
      - { series: 'freshet_reads_total{job="always-low", tier="edge", outcome="miss"}', values: 0+600x180 }
      - { series: 'freshet_reads_total{job="idle", tier="edge", outcome="memory"}', values: 0+10x120 1200+0x60 }
      - { series: 'freshet_reads_total{job="idle", tier="edge", outcome="miss"}', values: 0+0x120 10+10x60 }
    promql_expr_test:
      - { expr: &firing 'sum by (alertname, job) (ALERTS{alertstate="firing"})', eval_time: 130m }
      - expr: *firing
        eval_time: 150m
        exp_samples: [{ labels: '{alertname="FreshetHitRatioDropped", job="drops"}', value: 1 }]
    alert_rule_test:
      - alertname: FreshetHitRatioDropped
        eval_time: 150m
        exp_alerts:
          - exp_labels: { job: drops, tier: edge, severity: warning }
            exp_annotations: { summary: "The edge's hit ratio is 70%, over 10 points below its usual." }

  - name: evictions and errors count as a share of reads
    interval: 1m
    input_series:
      - { series: 'freshet_reads_total{job="small", tier="origin", outcome="store"}', values: 0+1000x40 }
      - { series: 'freshet_evictions_total{job="small", tier="origin"}', values: 0+300x40 }
      - { series: 'freshet_reads_total{job="roomy", tier="origin", outcome="memory"}', values: 0+100000x40 }
      - { series: 'freshet_reads_total{job="roomy", tier="origin", outcome="error"}', values: 0+50x40 }
      - { series: 'freshet_evictions_total{job="roomy", tier="origin"}', values: 0+300x40 }
      - { series: 'freshet_reads_total{job="outage", tier="origin", outcome="memory"}', values: 0+1000x40 }
      - { series: 'freshet_reads_total{job="outage", tier="origin", outcome="unverified"}', values: 0+50x40 }
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="FreshetEvicting", job="small"}', value: 1 }
          - { labels: '{alertname="FreshetReadsFailing", job="outage"}', value: 1 }

  - name: edges are silent when they were busy and now poll no node at all
    interval: 1m
    input_series:
      - { series: 'freshet_edge_polls_total{job="silent", instance="a"}', values: 0+600x30 18000+0x30 }
      - { series: 'freshet_edge_polls_total{job="moved", instance="a"}', values: 0+600x30 18000+0x30 }
      - { series: 'freshet_edge_polls_total{job="moved", instance="b"}', values: 0+0x30 600+600x30 }
      - { series: 'freshet_edge_polls_total{job="sleepy", instance="a"}', values: 0+2x30 60+0x30 }
    promql_expr_test:
      - { expr: *firing, eval_time: 37m }
      - expr: *firing
        eval_time: 45m
        exp_samples: [{ labels: '{alertname="FreshetEdgesSilent", job="silent"}', value: 1 }]

  - name: one mismatch is enough, and an inconclusive audit is none
    interval: 1m
    input_series:
      - { series: 'freshet_audits_total{job="wrong", tier="edge", result="mismatch"}', values: 0+0x5 1+0x30 }
      - { series: 'freshet_audits_total{job="busy", tier="edge", result="inconclusive"}', values: 0+9x35 }
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples: [{ labels: '{alertname="FreshetAuditMismatch", job="wrong"}', value: 1 }]
      - { expr: *firing, eval_time: 30m }

  - name: a fault that lasts fires, and a blip does not
    interval: 1m
    input_series:
      - { series: 'freshet_watch_faults{job="lasts"}', values: 1+0x12 }
      - { series: 'freshet_log_lag_seconds{job="lasts"}', values: 2+60x12 }
      - { series: 'freshet_log_pending{job="lasts"}', values: 50000+0x12 }
      - { series: 'freshet_redis_breaker_open{job="lasts"}', values: 1+0x12 }
      - { series: 'freshet_replica_up{job="lasts", replica="a"}', values: 0+0x12 }
      - { series: 'freshet_replica_lag_seconds{job="lasts", replica="b"}', values: 9+0x12 }
      - { series: 'freshet_watch_faults{job="blip"}', values: 0+0x11 1 }
      - { series: 'freshet_log_lag_seconds{job="blip"}', values: 0.02+0x11 3 }
      - { series: 'freshet_log_pending{job="blip"}', values: 40+0x11 50000 }
      - { series: 'freshet_redis_breaker_open{job="blip"}', values: 0+0x11 1 }
      - { series: 'freshet_replica_up{job="blip", replica="a"}', values: 1+0x11 0 }
      - { series: 'freshet_replica_lag_seconds{job="blip", replica="b"}', values: 0.1+0x11 9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - { labels: '{alertname="FreshetWatchFault", job="lasts"}', value: 1 }
          - { labels: '{alertname="FreshetLogLag", job="lasts"}', value: 1 }
          - { labels: '{alertname="FreshetLogBacklog", job="lasts"}', value: 1 }
          - { labels: '{alertname="FreshetRedisDown", job="lasts"}', value: 1 }
          - { labels: '{alertname="FreshetReplicaDown", job="lasts"}', value: 1 }
          - { labels: '{alertname="FreshetReplicaLag", job="lasts"}', value: 1 }
