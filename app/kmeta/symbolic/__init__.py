"""Terms, conditions and machine integers. The solver process loads them too."""
