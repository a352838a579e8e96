"""The sampling loop and its model back ends."""
