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
      # For the rules on problems, the model's stats have a message that says what to do.
      - alert: DriftlineNoBetterThanGuessing
        expr: max by (model) (driftline_model_problem{code="no_better_than_baseline"}) == 1
        for: 30m
        annotations:
          summary: "{{ $labels.model }} is no better than always answering the commonest class."
      - alert: DriftlineNoRecall
        expr: max by (model) (driftline_model_problem{code="no_recall"}) == 1
        for: 30m
        annotations:
          summary: "{{ $labels.model }} misses every instance of a class."
      - alert: DriftlineOneClass
        expr: >-
          max by (model) (driftline_model_problem{code="one_class"}) == 1
          and max by (model) (driftline_model_window_labels) >= 50
        for: 1h
        annotations:
          summary: "{{ $labels.model }} gets labels of one class only."
      # Leave out a code if your labels are meant to come that way.
      - alert: DriftlineUnfairLabels
        expr: >-
          max by (model, code)
          (driftline_model_problem{code=~"sorted_labels|only_mistakes|only_unsure|only_one_answer|only_reviewed"}) == 1
        for: 1h
        annotations:
          summary: "The labels of {{ $labels.model }} cannot tell how good it is: {{ $labels.code }}."
      - alert: DriftlineLateLabels
        expr: max by (model) (driftline_model_problem{code="late_labels"}) == 1
        for: 1h
        annotations:
          summary: "Labels reach {{ $labels.model }} after their predictions have expired."
      - alert: DriftlineDrift
        expr: max by (model) (driftline_model_drifts > driftline_model_drifts offset 15m)
        annotations:
          summary: "{{ $labels.model }} has met a drift."
      # The model's stats say how much has changed. These two need no labels.
      - alert: DriftlineFieldShifted
        expr: max by (model, kind, field) (driftline_model_shift{field!=""})
        annotations:
          summary: "The field {{ $labels.field }} of {{ $labels.model }} has shifted: {{ $labels.kind }}."
      - alert: DriftlineAnswersShifted
        expr: >-
          max by (model, kind) (driftline_model_shift{field=""}) == 1
          unless on (model) driftline_model_shift{field!=""}
        for: 10m
        annotations:
          summary: "The traffic of {{ $labels.model }} has shifted in no one field: {{ $labels.kind }}."
      - alert: DriftlineLabelsStopped
        expr: >-
          max by (model) (driftline_model_labels == driftline_model_labels offset 1d
          and driftline_model_predictions > driftline_model_predictions offset 1d)
        annotations:
          summary: "{{ $labels.model }} has been predicting for a day without a label."
      - alert: DriftlineEvicting
        expr: max by (model) (driftline_model_problem{code="evicting"}) == 1
        annotations:
          summary: "{{ $labels.model }} drops predictions before their time. Its events name the cause."
      - alert: DriftlineDamagedLog
        expr: max by (model) (driftline_model_skipped_events) > 0
        annotations:
          summary: "Stored events of {{ $labels.model }} cannot be read."
