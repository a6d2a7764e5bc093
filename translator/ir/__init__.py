"""The intermediate representation, its size algebra and its verifier."""
