"""Checks: the reasons why a range's bill may be wrong. `finding.py` gathers them."""
