"""The generated files that live in a kernel's own folder, and what keeps them fresh."""
