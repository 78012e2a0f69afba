"""What the command and the package must know before they import JAX, which takes seconds."""

from jaxplore_envs import InputError, make

__all__ = ["DEFAULT_METHODS", "MAX_RUNS", "METHOD_NAMES", "InputError", "make"]

# A test holds these against `agents/registry.py`.
METHOD_NAMES = """
    ppo oracle count episodic-count pseudo-count rnd icm icm-random icm-pixels inverse disagreement learning-progress
    ec ngu ride e3b noveld deir etd agac rae rac empowerment vime sil go-explore go-explore-replay go-explore-policy
    go-explore-open-loop reverse-curriculum self-play-repeat self-play-reverse sorb dqn dqn-boltzmann noisy-dqn
    bootstrapped-dqn a2c reinforce ddpg sac diayn smm eigenoptions option-critic hiro her goal-gan actionable rlsvi
    plan2explore generalist
""".split()  # noqa: SIM905
DEFAULT_METHODS = ("ppo", "oracle", "episodic-count", "rnd", "icm", "ngu")
MAX_RUNS = 1_000_000
