"""Runs each compiled call again on XLA:CPU, for `pronghorn compare`."""
