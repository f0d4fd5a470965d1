"""Guides: a proposal and a look-ahead that steer a filter, written by hand or learned."""
