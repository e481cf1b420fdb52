"""What everything else stands on: layouts, memory, findings, errors, limits, child processes."""
