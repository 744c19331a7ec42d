# For `promtool test rules`. Instance `well` has nothing wrong, and `ill` has everything from the tenth minute on.
rule_files: [../../packaging/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="bbpool", instance="well"}', values: 1x30}
      - {series: 'up{job="node", instance="well"}', values: 0x30}
      - {series: 'bbpool_cell_degraded{instance="well", cell="a", cause="radio"}', values: 0x9 1 0x20}
      - {series: 'bbpool_device_state{instance="well", device="cuda0", state="active"}', values: 1x30}
      - {series: 'bbpool_slots_total{instance="well", cell="a", timing="on_time"}', values: 0+24000x30}
      - {series: 'bbpool_slots_total{instance="well", cell="a", timing="late"}', values: 0+20x30}
      - {series: 'bbpool_slots_lost_total{instance="well", cell="a", reason="stopped"}', values: 0+900x30}
      - {series: 'bbpool_downlink_slots_sent_total{instance="well", cell="a"}', values: 0x30}
      - {series: 'bbpool_downlink_slots_lost_total{instance="well", cell="a", reason="no_lock"}', values: 0+900x30}
      - {series: 'bbpool_last_reload_successful{instance="well"}', values: 1x30}
      - {series: 'up{job="bbpool", instance="ill"}', values: 1x9 0x20}
      - {series: 'bbpool_cell_degraded{instance="ill", cell="a", cause="radio"}', values: 0x9 1x20}
      - {series: 'bbpool_device_state{instance="ill", device="cuda0", state="failed"}', values: 0x9 1x20}
      - {series: 'bbpool_slots_total{instance="ill", cell="a", timing="on_time"}', values: 0+24000x30}
      - {series: 'bbpool_slots_total{instance="ill", cell="a", timing="late"}', values: 0x9 0+15x20}
      - {series: 'bbpool_slots_lost_total{instance="ill", cell="a", reason="overdue"}', values: 0x9 0+15x20}
      - {series: 'bbpool_downlink_slots_sent_total{instance="ill", cell="a"}', values: 0+72000x30}
      - {series: 'bbpool_downlink_slots_lost_total{instance="ill", cell="a", reason="late"}', values: 0x9 0+100x20}
      - {series: 'bbpool_output_blocks_dropped_total{instance="ill", reason="queue_full"}', values: 0x9 0+1x20}
      - {series: 'bbpool_last_reload_successful{instance="ill"}', values: 1x9 0x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[9m])', eval_time: 9m, exp_samples: []}
      - expr: 'count by (instance) (count_over_time(ALERTS{alertstate="firing"}[30m]))'
        eval_time: 30m
        exp_samples: [{labels: '{instance="ill"}', value: 7}]
