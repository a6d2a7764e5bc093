"""Making arrays, and changing their shapes."""
