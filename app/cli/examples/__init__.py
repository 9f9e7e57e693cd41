"""The commands that list and correct a model's kept examples, and rebuild it from them."""
