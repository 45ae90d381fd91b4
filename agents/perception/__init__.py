"""What a bot's player knows: their pose and target, what they remember, and where threats may appear."""
