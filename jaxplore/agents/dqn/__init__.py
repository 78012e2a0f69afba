"""Deep Q-learning (Mnih et al., "Human-Level Control through Deep Reinforcement Learning"), and its ways to explore."""
