"""Runs a script in this process while watching what JAX compiles and runs for it."""
