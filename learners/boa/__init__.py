"""The learners of Gaillard and Wintenberger 2018, which mix points of an ℓ1 ball."""
