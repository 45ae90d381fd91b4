"""The bot that `fogstrike train` makes: a network that plays from observations and the map."""
