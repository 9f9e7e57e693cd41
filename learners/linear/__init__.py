"""The sparse linear learners: SALC, GD-LC and their baselines."""
