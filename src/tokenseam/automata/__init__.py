"""Regex dialects, Unicode classes and lazy automata."""
