# For `promtool test rules`.
rule_files: [../../deploy/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a teardown that stalls fires once for two servers, and one that advances never does
    interval: 1m
    input_series:
      - series: unmoor_teardown_stalled_seconds{hub="prod",kind="unjoin",step="evict-bindings",instance="a"}
        values: 0+60x40 0x10
      - series: unmoor_teardown_stalled_seconds{hub="prod",kind="unjoin",step="evict-bindings",instance="b"}
        values: 0+60x40 0x10
      - series: unmoor_teardown_stalled_seconds{hub="test",kind="unjoin",step="evict-bindings",instance="a"}
        values: 0+60x25 0+60x25
    alert_rule_test:
      - { eval_time: 35m, alertname: UnmoorTeardownStuck, exp_alerts: [] }
      - eval_time: 37m
        alertname: UnmoorTeardownStuck
        exp_alerts:
          - exp_labels: { severity: warning, hub: prod, kind: unjoin, step: evict-bindings }
            exp_annotations:
              summary: A teardown on prod has not advanced in evict-bindings for over 30 minutes.
              description: '`unmoor list` finds it, and `unmoor status ID` shows its blockers. If it has none, check that a worker runs.'
      - { eval_time: 42m, alertname: UnmoorTeardownStuck, exp_alerts: [] }

  - name: a gate fires after an hour, and stops when it is answered
    interval: 1m
    input_series:
      - series: unmoor_gate_open_seconds{hub="prod",gate="abandon"}
        values: 0+60x70 0x10
      - series: unmoor_gate_open_seconds{hub="prod",gate="plan"}
        values: 0+60x40 0+60x40
    alert_rule_test:
      - { eval_time: 65m, alertname: UnmoorGateLeftOpen, exp_alerts: [] }
      - eval_time: 67m
        alertname: UnmoorGateLeftOpen
        exp_alerts:
          - exp_labels: { severity: warning, hub: prod, gate: abandon }
            exp_annotations:
              summary: The abandon gate of a teardown on prod has been open for over an hour.
              description: '`unmoor list` finds it. Answer it with `unmoor approve ID` or `unmoor reject ID`.'
      - { eval_time: 72m, alertname: UnmoorGateLeftOpen, exp_alerts: [] }

  - name: it takes all servers to be blind
    interval: 1m
    input_series:
      - series: unmoor_temporal_up{instance="a"}
        values: 0x40
      - series: unmoor_temporal_up{instance="b"}
        values: 1x20 0x20
    alert_rule_test:
      - { eval_time: 20m, alertname: UnmoorCannotReadTeardowns, exp_alerts: [] }
      - eval_time: 35m
        alertname: UnmoorCannotReadTeardowns
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: unmoor cannot read its teardowns from Temporal.
              description: Until it can, the alerts for stuck teardowns and open gates cannot fire.
