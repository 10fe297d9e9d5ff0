"""Resampling: pyramids and geometric transforms."""
