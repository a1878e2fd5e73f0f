"""Each family of StableHLO operations, against NumPy, XLA:CPU or the specification."""
