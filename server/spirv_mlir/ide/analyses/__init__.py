"""Shows each analysis in the editor: as hover, inlay hints and code actions."""
