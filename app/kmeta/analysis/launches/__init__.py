"""The checks of a launch. Each puts questions about its trace to the prover."""
