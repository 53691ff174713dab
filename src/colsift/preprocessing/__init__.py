"""Assign each column a role and a type, build the `Dataset`, and fit and apply the `Encoding`."""
