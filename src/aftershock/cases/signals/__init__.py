"""One module for each kind of reason. Each gives findings, and none knows of the others."""
