"""The selection methods: pure functions from the columns and a `Request` to a `MethodResult`."""
