"""Times the targets beside their peers. docs/bench.md describes the method."""
