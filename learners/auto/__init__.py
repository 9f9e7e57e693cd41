"""The default learner: experts that are blended into fast weights, and their slow average."""
