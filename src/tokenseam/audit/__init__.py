"""Inspect, check, compare and convert tokenizers."""
