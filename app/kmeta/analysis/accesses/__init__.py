"""Questions about the accesses of real code: bounds, races and coverage."""
