"""Descriptions of fitted clusters, such as profiles and names."""
