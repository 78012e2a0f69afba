"""Go-Explore (Ecoffet et al., "First Return, Then Explore"): remember places, return to one, and explore from there."""
