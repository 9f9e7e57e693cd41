"""The default learner: experts with different memories, blended by how they are doing."""
