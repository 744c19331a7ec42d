# Alert rules for Prometheus. Name this file under rule_files, and give the scraping job the name bbpool.
groups:
  - name: bbpool
    rules:
      - alert: BbpoolDown
        expr: up{job=~".*bbpool.*"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
      - alert: BbpoolCellDegraded
        expr: bbpool_cell_degraded == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Cell {{ $labels.cell }} is degraded by {{ $labels.cause }}; bbpoolctl status says more"
      - alert: BbpoolDeviceFailed
        expr: bbpool_device_state{state="failed"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} has failed; bbpoolctl device add restarts it"
      - alert: BbpoolUplinkSlotsMissed
        expr: |
          sum by (instance, cell) (
            rate(bbpool_slots_lost_total{reason!="stopped"}[5m]) or rate(bbpool_slots_total{timing="late"}[5m])
          ) > 0.001 * sum by (instance, cell) (rate(bbpool_slots_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 0.1 % of the uplink slots of cell {{ $labels.cell }} are lost or late"
      - alert: BbpoolDownlinkSlotsLost
        expr: |
          sum by (instance, cell) (rate(bbpool_downlink_slots_lost_total{reason!="no_lock"}[5m]))
            > 0.001 * sum by (instance, cell) (rate(bbpool_downlink_slots_sent_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 0.1 % of the downlink slots of cell {{ $labels.cell }} are lost"
      - alert: BbpoolBlocksNotWritten
        expr: sum by (instance) (rate(bbpool_output_blocks_dropped_total[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Blocks do not reach output.blocks on {{ $labels.instance }}"
      - alert: BbpoolReloadRefused
        expr: bbpool_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs an older configuration than its file has"
