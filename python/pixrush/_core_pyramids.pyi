"""The native module's part for pyramids."""
