"""Expressions, terms and conditions over integers. The solver process loads them too."""
