"""Second-order exponential weights over a finite set of experts."""
