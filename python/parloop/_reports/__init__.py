"""Where the time goes: the times and hints of a report, its view in a notebook, and profiles."""
