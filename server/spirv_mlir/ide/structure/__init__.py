"""A file's structure: its outline, folds, selections and colours."""
