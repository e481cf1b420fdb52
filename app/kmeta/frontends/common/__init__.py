"""What the front ends share: blocks, joins, loops, division and loaded values."""
