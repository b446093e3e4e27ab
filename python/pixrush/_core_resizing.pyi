"""The native module's part for resizing."""
