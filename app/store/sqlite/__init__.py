"""The SQLite store. Each operation is one transaction, and workers share the file."""
