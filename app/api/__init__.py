"""Routes and wire schemas. They translate and delegate."""
