# Example rules for Prometheus. Every server reports the same figures of a model, hence `max by`.
groups:
  - name: driftline
    rules:
      - alert: DriftlineStoreAway
        expr: driftline_store_up == 0
        for: 1m
        annotations:
          summary: "{{ $labels.instance }} cannot reach its store."
      - alert: DriftlineFailingRequests
        expr: >-
          sum(rate(driftline_request_seconds_count{status=~"5.."}[5m]))
          / sum(rate(driftline_request_seconds_count[5m])) > 0.01
        for: 5m
        annotations:
          summary: Over 1% of requests fail. Is the store full?
      # Not for a model that is sent only its mistakes.
      - alert: DriftlineNoBetterThanGuessing
        expr: >-
          max by (model) (driftline_model_window_accuracy < driftline_model_majority_accuracy
          and driftline_model_window_labels >= 200)
        for: 30m
        annotations:
          summary: "{{ $labels.model }} does worse than always answering the commonest class."
      - alert: DriftlineDrift
        expr: max by (model) (driftline_model_drifts > driftline_model_drifts offset 15m)
        annotations:
          summary: "{{ $labels.model }} has met a drift."
      - alert: DriftlineLabelsStopped
        expr: >-
          max by (model) (driftline_model_labels == driftline_model_labels offset 1d
          and driftline_model_predictions > driftline_model_predictions offset 1d)
        annotations:
          summary: "{{ $labels.model }} has been predicting for a day without a label."
      - alert: DriftlineEvicting
        expr: max by (model) (driftline_model_evicted > driftline_model_evicted offset 1h)
        annotations:
          summary: "{{ $labels.model }} drops predictions before their time. Its events name the cause."
      - alert: DriftlineDamagedLog
        expr: max by (model) (driftline_model_skipped_events) > 0
        annotations:
          summary: "Stored events of {{ $labels.model }} cannot be read."
