"""Times the targets beside their peers. docs/commands.md describes the method."""
