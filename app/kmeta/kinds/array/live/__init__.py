"""Reading the metadata of live arrays, by their protocols rather than their libraries."""
