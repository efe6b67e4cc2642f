"""Draws labelled pictures of what screens show."""
