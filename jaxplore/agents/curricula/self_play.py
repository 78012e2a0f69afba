"""Sukhbaatar et al., "Intrinsic Motivation and Automatic Curricula via Asymmetric Self-Play"."""

import dataclasses
from dataclasses import dataclass, fields
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.agents.coach import Coach, Review, check_real_share, own_bits
from jaxplore.agents.goal_conditioning import NO_GOAL, goal_conditioned_task, mode_of, with_goal
from jaxplore.agents.ppo.method import PPO
from jaxplore.agents.ppo.network import ActorCritic
from jaxplore.bonuses.parts.hashing import count_key
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.actions import NEVER_CHOSEN, Discrete
from jaxplore.training.metrics import Average
from jaxplore.training.policy import Policy
from jaxplore.training.stepper import Step
from jaxplore_envs import InputError
from jaxplore_envs.core.door import AdaptedEnv
from jaxplore_envs.core.trees import select

REAL, BOB, ALICE = NO_GOAL, 1, 2
_NOWHERE = 2**30  # a cell that no map has


class SelfPlay(PPO):
    """Alice sets Bob a task by doing it, and is paid for how much longer he takes. Bob also plays the real task."""

    repeats: ClassVar[bool]
    takes_bonus = False
    discrete_only = True

    preset: str | None = "light"

    entropy_weight: float = 0.01
    reward_scale: float = 0.01
    real_share: float = 1 / 4

    num_envs: int = 4
    rollout_length: int = 256
    game_length: int = 128
    simhash_bits: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("game_length", "simhash_bits")
        self.check_not_negative("reward_scale")
        check_real_share(self.real_share, self.num_envs)
        if self.rollout_length <= self.game_length:
            raise InputError(
                f"rollout_length ({self.rollout_length}) must exceed game_length ({self.game_length}), "
                "since Alice learns only from whole games"
            )

    def coach(self, env: AdaptedEnv, params: Any, task: Task) -> Coach:
        return Referee(env, params, task, self)

    def network_class(self) -> type[ActorCritic]:
        return Players


class RepeatSelfPlay(SelfPlay):
    """Bob is put back where Alice began, and must get to where she stopped."""

    repeats = True
    needs = ("restore",)


class ReverseSelfPlay(SelfPlay):
    """Bob takes over where Alice stopped, and must get back to where she began."""

    repeats = False


class Players(ActorCritic):
    """Two networks that share nothing. The mode says whose turn it is."""

    @nn.compact
    def __call__(self, carry: Array | None, obs: Array, first: Array) -> tuple[Array | None, Array, Array]:
        design = [getattr(self, field.name) for field in fields(self) if field.name not in ("parent", "name")]
        alice, (carry, logits, values) = (
            ActorCritic(*design, name=name)(carry, obs, first) for name in ("alice", "bob")
        )
        bob = carry, logits.at[..., -1].set(NEVER_CHOSEN), values
        return select((mode_of(self.task, obs) == ALICE)[..., None], alice, bob)


class Game(NamedTuple):
    obs: Array
    state: Any
    player: Array
    target: Array  # Alice is shown her start
    first_state: Any  # only where Bob repeats
    moves: Array  # of both
    alices_moves: Array


class Notes(NamedTuple):
    player: Array
    moves: Array  # before this step
    over: Array
    won: Array
    alices_reward: Array  # where the game is over
    bobs_reward: Array


def rewards(alices_moves: Array, bobs_moves: Array, won: Array, limit: int, scale: Any) -> tuple[Array, Array]:
    """R_Alice = c max(0, t_B - t_A) and R_Bob = -c t_B, where a failure counts as t_B = t_max - t_A."""
    bobs_moves = jnp.where(won, bobs_moves, limit - alices_moves)
    return scale * jnp.maximum(bobs_moves - alices_moves, 0), -scale * bobs_moves


@dataclass(frozen=True, eq=False)
class Referee(Coach):
    """Each turn is an episode of its own. STOP moves nothing, but takes the place of a step and is counted as one."""

    settings: SelfPlay

    @property
    def policy_task(self) -> Task:
        return dataclasses.replace(goal_conditioned_task(self.task), actions=Discrete(self.task.actions.size + 1))

    @property
    def limit(self) -> int:
        """Where Bob takes over, he takes over Alice's clock too."""
        return self.settings.game_length if self.settings.repeats else min(self.settings.game_length, self.task.horizon)

    def _begin(self, obs: Array, state: Any, real: Array) -> Game:
        first_state, zero = state if self.settings.repeats else None, jnp.int32(0)
        return Game(obs, state, jnp.where(real, REAL, ALICE).astype(jnp.int32), obs, first_state, zero, zero)

    def _shown(self, obs: Array, game: Game) -> Array:
        return with_goal(self.task, obs, game.target, game.player)

    def _at_target(self, game: Game) -> Array:
        keys = count_key(self.task, jnp.stack([game.obs, game.target]), self.settings.simhash_bits)
        return keys[0] == keys[1]

    def reset(self, key: Array, place: Array) -> tuple[Array, Game]:
        obs, state = super().reset(key, place)
        game = self._begin(obs, state, place < self.settings.real_share)
        return self._shown(obs, game), game

    def _move(self, key: Array, game: Game, action: Array) -> tuple[Step, Array]:
        """The env's step, which is undone if the action was STOP, and whether it was."""
        stops = action == self.task.actions.size
        step = super().step(key, game.state, jnp.where(stops, 0, action))
        idle = jax.tree.map(jnp.zeros_like, step)._replace(obs=game.obs, state=game.state, next_obs=game.obs)
        if "cell" in idle.info:
            idle.info["cell"] = jnp.int32(_NOWHERE)
        return select(stops, idle, step), stops

    def step(self, key: Array, game: Game, action: Array) -> Step:
        settings, real, alice = self.settings, game.player == REAL, game.player == ALICE
        [seed] = own_bits(key, 1)
        step, stops = self._move(key, game, action)
        moves, alices_moves = game.moves + ~stops, game.alices_moves + (alice & ~stops)
        after = game._replace(obs=step.next_obs, state=step.state, moves=moves, alices_moves=alices_moves)

        out_of_time = moves >= self.limit
        hands_over = alice & (stops | step.done | out_of_time)
        after = select(hands_over, self._bobs_turn(after), after)
        void = hands_over & step.done & (not settings.repeats)  # nothing is left to take over
        won = (after.player == BOB) & self._at_target(after) & ~void
        over = ~real & (won | void | out_of_time | (step.done & ~alice))
        scale = settings.reward_scale
        alices, bobs = rewards(alices_moves, moves - alices_moves, won | void, self.limit, scale)
        # Bob pays for each move as he makes it, and for the rest when the game is over.
        bobs = jnp.where(over, bobs + scale * (game.moves - game.alices_moves), -scale)

        fresh = self._begin(*self.restart(seed, over, step.obs, step.state), real)
        after = select(over | (real & step.done), fresh, after)
        return step._replace(
            obs=self._shown(after.obs, after),
            state=after,
            next_obs=self._shown(step.next_obs, game),
            terminated=jnp.where(real, step.terminated, over | hands_over),
            truncated=real & step.truncated,
            real=real,
            notes=Notes(game.player, game.moves, over, won, alices, bobs),
        )

    def _bobs_turn(self, game: Game) -> Game:
        if self.settings.repeats:
            obs, state = self.env.reset_to(game.first_state, self.params)
            game = game._replace(obs=obs, state=state, target=game.obs)
        return game._replace(player=jnp.int32(BOB))

    def review(self, key: Array, steps: Transition, notes: Notes) -> Review:
        """Alice learns from the games that had time to end in this rollout, however they went."""

        def back(later: Array, now: Notes) -> tuple[Array, Array]:
            return (jnp.where(now.over, now.alices_reward, later),) * 2

        _, outcome = jax.lax.scan(back, jnp.zeros_like(steps.reward[0]), notes, reverse=True)
        alice, time = notes.player == ALICE, jnp.arange(len(steps.reward))[:, None]
        reward = jnp.select([alice, notes.player == BOB], [outcome * steps.done, notes.bobs_reward], steps.reward)
        whole = time + self.limit - notes.moves < len(steps.reward)
        metrics = {
            "alice_moves": Average.of(notes.moves, alice & steps.done),
            "bob_success": Average.of(notes.won, notes.over),
        }
        return Review(None, steps.replace(reward=reward), jnp.stack([alice & whole, ~alice], axis=-1), metrics)

    def wrap_policy(self, policy: Policy, acting_state: None) -> Policy:
        def forward(carry: Any, obs: Array, first: Array) -> tuple[Any, Array, Any]:
            carry, logits, kept = policy.forward(
                carry, jax.vmap(lambda obs: with_goal(self.task, obs, obs, REAL))(obs), first
            )
            return carry, logits[..., :-1], kept

        return policy._replace(actions=self.task.actions, forward=forward)
