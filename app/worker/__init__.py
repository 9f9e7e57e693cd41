"""This process's copies of models, and how they are kept in step with the store."""
