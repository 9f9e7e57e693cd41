"""From an instance as users send it to a row of named numbers. Nothing here has state."""
