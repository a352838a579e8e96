"""The machinery behind `Matcher`. docs/architecture.md tells how the parts fit."""
