"""Passes over a background corpus, in flat memory: its features, its UBM and its Baum-Welch statistics."""
