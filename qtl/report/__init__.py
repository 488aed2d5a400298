"""From a DataFrame of runs to tables and plots."""
