"""From a study file and its table to reports, labels, splits and passages."""
