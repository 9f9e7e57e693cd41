"""`make watching`: how soon a shift is reported, how often one is imagined, and at what cost."""
