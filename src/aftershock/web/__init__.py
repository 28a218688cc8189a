"""The team web application."""
