"""Which passages of a report a model reads, and the linear models of its words."""
