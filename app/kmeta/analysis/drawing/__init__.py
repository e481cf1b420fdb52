"""Pictures of views and of address spaces, as SVG."""
