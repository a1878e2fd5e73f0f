"""Each command of `pronghorn`, run as a user runs it."""
