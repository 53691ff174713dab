"""Terminal text, notebook views, plots and HTML reports: data, then `figures`, then templates."""
