"""The queue: the evidence on each report, its suspicion, the order of reading and the reasons."""
