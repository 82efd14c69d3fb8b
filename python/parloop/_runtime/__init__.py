"""The engine as this process runs it: its settings, its threads, and the numeric codes of its C interface."""
