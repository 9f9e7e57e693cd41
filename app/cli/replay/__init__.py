"""`driftline replay`: send a labelled file to a server, and resume after an interruption."""
