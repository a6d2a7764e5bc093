"""The user's classes and their objects, which exist only at translation time."""
