"""Index expressions and guards, as people type them for a loop nest."""
