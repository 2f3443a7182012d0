"""What a chip design is: its keys, its file and the presets. Nothing here runs a chip."""
