"""Numerical building blocks that several packages share."""
