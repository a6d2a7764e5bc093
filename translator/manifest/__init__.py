"""A kernel's YAML manifest, read into a typed description and the signatures of its builds."""
