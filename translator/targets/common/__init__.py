"""What all printers share."""
