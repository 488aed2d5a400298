"""A user's file of examples, read a row at a time.

file ─ formats ─▶ rows of cells ─ header, columns ─▶ sentences ─ targets ─▶ scores or labels
"""
