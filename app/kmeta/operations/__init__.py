"""Each operation as one typed function from a request to a result, and the table of them."""
