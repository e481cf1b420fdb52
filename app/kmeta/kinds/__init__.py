"""The kinds of document: for each, its model, its rules and how it lowers to a layout."""
