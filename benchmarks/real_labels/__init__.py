"""Labels as users really give them: one-sided, wrong, late and sorted."""
