"""The fitting loop, and the methods that learn its steps."""
