"""Regexes, JSON Schemas and grammars, lowered to one form and run by one matcher."""
