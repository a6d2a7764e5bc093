"""The settings that `ndport tune` stored, and how a build finds its own."""
