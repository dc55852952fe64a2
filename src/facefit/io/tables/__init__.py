"""Tables of results, and CSV as spreadsheets save it."""
