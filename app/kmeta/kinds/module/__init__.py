"""What a compiler made."""
