"""Looking for the sizes at which a launch has a fault."""
