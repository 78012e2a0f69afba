"""Actor-critic learning from replay: DDPG and SAC."""
