"""Speed and size, beside the peers and a bare route: `make bench`."""
