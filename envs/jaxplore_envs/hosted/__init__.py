"""Environments that are stepped on the host, in worker processes. Nothing else in the package has a callback."""
