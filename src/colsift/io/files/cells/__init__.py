"""Convert a grid of text cells to a typed table, for delimited text, workbooks, JSON and ARFF.

A reader supplies `Chunk` objects. `headers` and `layout` locate the header, `numbers` infers each
column's number format, `parsing` parses each chunk, `footer` detects the rows after the data, and
`table` serves the result.
"""
