"""What a launch does, in no one language: its steps in order, and the memory that they reach."""
