"""Questions about layouts: what lies where, what overlaps, and what a load costs."""
