"""What a person works through: predictions that want a label, and labels that look wrong."""
