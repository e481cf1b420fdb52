"""A launch as people type it, on the command line or in the inspector. No file is opened here."""
