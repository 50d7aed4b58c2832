"""The leaderboard and its comparisons, as pages, charts and tables. No torch."""
