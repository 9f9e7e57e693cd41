"""Features that `auto` derives from a row: fragments of its words, and the calendar of its times.

They are made inside the model, so the log and the waiting predictions hold only the row as sent.
"""
