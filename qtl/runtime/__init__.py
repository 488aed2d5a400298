"""The model file, and scoring from it without torch."""
