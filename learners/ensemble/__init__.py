"""The members that `auto` blends with its sparse weights: a forest, and a reader of meanings."""
