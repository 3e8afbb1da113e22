"""After the analysis: checking a new file, and forecasting, explaining and measuring its list."""
