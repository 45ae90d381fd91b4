"""What all games share: state, actions, movement, combat and observations."""
