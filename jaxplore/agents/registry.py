"""Methods by name."""

from typing import Any

from jaxplore.agents.curricula.goal_gan import GoalGAN
from jaxplore.agents.curricula.reverse import ReverseCurriculum
from jaxplore.agents.curricula.self_play import RepeatSelfPlay, ReverseSelfPlay
from jaxplore.agents.dqn.exploration import DQN, BoltzmannDQN, BootstrappedDQN, NoisyDQN
from jaxplore.agents.external import External
from jaxplore.agents.go_explore.explorer import GoExplore, ReplayGoExplore
from jaxplore.agents.go_explore.open_loop import OpenLoopGoExplore
from jaxplore.agents.go_explore.policy_based import PolicyGoExplore
from jaxplore.agents.hierarchy.diayn import DIAYN
from jaxplore.agents.hierarchy.eigenoptions import Eigenoptions
from jaxplore.agents.hierarchy.hiro import HIRO
from jaxplore.agents.hierarchy.option_critic import OptionCritic
from jaxplore.agents.hierarchy.smm import SMM
from jaxplore.agents.off_policy.hindsight import HER
from jaxplore.agents.off_policy.methods import DDPG, SAC
from jaxplore.agents.plan2explore.agent import Plan2Explore
from jaxplore.agents.ppo.generalist import Generalist
from jaxplore.agents.ppo.method import PPO, SIL
from jaxplore.agents.ppo.policy_gradient import A2C, REINFORCE
from jaxplore.agents.rlsvi import RLSVI
from jaxplore.agents.sorb.actionable import Actionable
from jaxplore.agents.sorb.agent import SoRB
from jaxplore.bonuses.bonus import Gate, IntrinsicReward, Product, Sum
from jaxplore.bonuses.catalogue import BONUSES, STORED_BONUSES
from jaxplore.training.agent import Method
from jaxplore_envs.core.checks import InputError, check_name
from jaxplore_envs.user_files import load_object

AGENTS: dict[str, Method] = {
    "sil": SIL(),
    "go-explore": GoExplore(),
    "go-explore-replay": ReplayGoExplore(),
    "go-explore-policy": PolicyGoExplore(),
    "go-explore-open-loop": OpenLoopGoExplore(),
    "reverse-curriculum": ReverseCurriculum(),
    "self-play-repeat": RepeatSelfPlay(),
    "self-play-reverse": ReverseSelfPlay(),
    "sorb": SoRB(),
    "dqn": DQN(),
    "dqn-boltzmann": BoltzmannDQN(),
    "noisy-dqn": NoisyDQN(),
    "bootstrapped-dqn": BootstrappedDQN(),
    "a2c": A2C(),
    "reinforce": REINFORCE(),
    "ddpg": DDPG(),
    "sac": SAC(),
    "diayn": DIAYN(),
    "smm": SMM(),
    "eigenoptions": Eigenoptions(),
    "option-critic": OptionCritic(),
    "hiro": HIRO(),
    "her": HER(),
    "goal-gan": GoalGAN(),
    "actionable": Actionable(),
    "rlsvi": RLSVI(),
    "plan2explore": Plan2Explore(),
    "generalist": Generalist(),
}
METHODS: dict[str, Method] = {"ppo": PPO()} | {name: PPO(bonus=bonus) for name, bonus in BONUSES.items()} | AGENTS
METHODS["oracle"] = PPO(bonus=BONUSES["oracle"], preset="light", long_rollouts=True)
# What a manifest calls each class. These never change, whatever becomes of the class's own name.
STORED_NAMES: dict[type, str] = STORED_BONUSES | {
    PPO: "PPO",
    SIL: "SIL",
    Generalist: "Generalist",
    GoExplore: "GoExplore",
    ReplayGoExplore: "ReplayGoExplore",
    PolicyGoExplore: "PolicyGoExplore",
    OpenLoopGoExplore: "OpenLoopGoExplore",
    ReverseCurriculum: "ReverseCurriculum",
    RepeatSelfPlay: "RepeatSelfPlay",
    ReverseSelfPlay: "ReverseSelfPlay",
    SoRB: "SoRB",
    DQN: "DQN",
    BoltzmannDQN: "BoltzmannDQN",
    NoisyDQN: "NoisyDQN",
    BootstrappedDQN: "BootstrappedDQN",
    A2C: "A2C",
    REINFORCE: "REINFORCE",
    DDPG: "DDPG",
    SAC: "SAC",
    DIAYN: "DIAYN",
    SMM: "SMM",
    Eigenoptions: "Eigenoptions",
    OptionCritic: "OptionCritic",
    HIRO: "HIRO",
    HER: "HER",
    GoalGAN: "GoalGAN",
    Actionable: "Actionable",
    RLSVI: "RLSVI",
    Plan2Explore: "Plan2Explore",
    External: "External",
}
BASELINE = METHODS["ppo"]

MethodLike = str | IntrinsicReward | Method


def _load(reference: str, *kinds: type) -> Any:
    return load_object(reference, "bonus or method", lambda x: issubclass(x if isinstance(x, type) else type(x), kinds))


def as_method(method: MethodLike) -> Method:
    """Look up a name, `agent+bonus` or `file.py:Class`, and put a bare bonus on the default PPO."""
    if isinstance(method, str) and (pair := _agent_and_bonus(method)):
        agent, bonus = pair
        if not _is_file(bonus):
            check_name("bonus", bonus, BONUSES)
        return METHODS[agent].replace(bonus=BONUSES.get(bonus) or _load(bonus, IntrinsicReward))
    if isinstance(method, str) and _is_file(method):
        method = _load(method, IntrinsicReward, Method)
    if isinstance(method, str):
        check_name("method", method, METHODS)
        return METHODS[method]
    if isinstance(method, IntrinsicReward):
        return PPO(bonus=method)
    if not isinstance(method, Method):
        raise InputError(f"a method is a name, or an instance such as RND() or PPO(), not {method!r}")
    return method


def _is_file(name: str) -> bool:
    return ":" in name or name.endswith(".py")


def _agent_and_bonus(name: str) -> tuple[str, str] | None:
    agent, plus, bonus = (part.strip() for part in name.partition("+"))
    return (agent, bonus) if plus and agent in ("ppo", *AGENTS) else None


def default_label(method: MethodLike) -> str:
    """The name of the built-in method of the same kind, or else the class's name."""
    if isinstance(method, str):
        return "+".join(part.rpartition(":")[2] for part in _agent_and_bonus(method) or [method])

    method = as_method(method)
    bonus = getattr(method, "bonus", None)
    for name, known in METHODS.items():
        if (type(method), type(bonus)) == (type(known), type(getattr(known, "bonus", None))):
            return name
    if bonus is None:
        return type(method).__name__
    if agent := {type(known): name for name, known in AGENTS.items()}.get(type(method)):
        return f"{agent}+{_as_part(bonus)}"
    if isinstance(bonus, Sum | Product | Gate) and type(bonus) in (Sum, Product, Gate):
        return f" {bonus.symbol} ".join(map(_as_part, bonus.parts))
    return {type(known): name for name, known in BONUSES.items()}.get(type(bonus), type(bonus).__name__)


def _as_part(method: MethodLike) -> str:
    label = default_label(method)
    return f"({label})" if " " in label else label
