"""Results as figures, tables and named numbers."""
