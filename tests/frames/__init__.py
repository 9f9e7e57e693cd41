"""The client with pandas and Polars, which `make test-lowest` does not install."""
