"""One function for each operation, which the routes and the commands call."""
