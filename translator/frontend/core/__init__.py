"""What rules work with: values, the builder that emits IR, and what is known so far."""
