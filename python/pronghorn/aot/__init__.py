"""Compiles a program ahead of time, to a library and a C header."""
