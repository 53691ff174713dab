"""Quality on labelled tables. The classes score each result, and are never passed to colsift."""
