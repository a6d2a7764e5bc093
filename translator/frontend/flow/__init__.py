"""The evaluator's state, and run-time control flow: branches, joins, cases and aliases."""
