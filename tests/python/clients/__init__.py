"""What clients other than JAX use: text programs, and the rest of PJRT."""
