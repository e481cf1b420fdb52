"""What everything else stands on: layouts, integers, expressions, findings, errors, limits."""
