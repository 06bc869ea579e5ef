"""The networks, and the file that stores them."""
