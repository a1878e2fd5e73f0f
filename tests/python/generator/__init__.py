"""Seeded random JAX programs, checked exactly against NumPy, and shrunk when they fail."""
