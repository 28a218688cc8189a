"""What earlier runs recorded, and where it is kept."""
