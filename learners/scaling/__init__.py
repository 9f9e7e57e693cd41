"""From values as users send them to values that any learner can take."""
