"""The schemas of saved files, and the loader that migrates old versions."""
