"""Adapters for object stores and catalog services. Each needs an optional extra."""
