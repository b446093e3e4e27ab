"""The sets, the rivals and the cases of `call_cases.py`."""
