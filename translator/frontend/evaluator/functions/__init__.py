"""How a call of the user's function is evaluated: in place, as a procedure, or over a stack."""
