"""Finds where the time goes, for `pronghorn profile`: sampling, then summary, then page."""
