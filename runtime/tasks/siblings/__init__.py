"""Siblings are the generated files in a kernel's own folder. `regen` keeps them up to date."""
