"""The native module's part for features."""
