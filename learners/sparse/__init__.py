"""Sparse data structures: rows, the vocabulary, the heap and the weight vector."""
