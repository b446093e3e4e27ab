"""The native module's part for filters."""
