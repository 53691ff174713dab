"""Published selectors other than FSELECT, and two baselines. All take numeric columns only."""
