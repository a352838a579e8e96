"""Adapters for other engines. Each module needs its engine installed."""
