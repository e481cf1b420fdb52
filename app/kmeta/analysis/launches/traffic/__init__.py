"""What the loads and stores of a launch cost: sectors and wavefronts, counted from addresses."""
