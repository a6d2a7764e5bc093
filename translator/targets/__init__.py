"""The back ends. Each `backend.py` runs the frontend and the passes; all else only prints."""
