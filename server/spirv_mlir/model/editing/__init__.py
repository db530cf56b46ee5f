"""Works out what an edit outdates, and what can be kept."""
