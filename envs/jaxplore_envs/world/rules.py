"""How an episode starts and what a move does."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxplore_envs.core import bits
from jaxplore_envs.core.platform import computed_once
from jaxplore_envs.world.state import Dial, GridParams, GridState
from jaxplore_envs.world.terrain import enemy_at, holds, of_layer, solid, strip_layer, tile_at
from jaxplore_envs.world.tiles import NO_ACTION, PATROL_PERIOD, Kind, Move


class Outcome(NamedTuple):
    reward: Array
    success: Array
    death: Array
    terminated: Array
    bumped: Array


def begin(noise: Array, params: GridParams) -> GridState:
    layouts, stages, choices = params.starts.shape[:3]
    layout = (jnp.asarray(params.layout_seed) % layouts).astype(jnp.int32)
    fresh = bits.chance(bits.mix(noise, 0), params.freshness)
    level = jnp.where(fresh, bits.mix(noise, 1), bits.mix(0, params.layout_seed))
    layer = jnp.where(params.shuffled, strip_layer(level, params, 0), layout * stages + params.stage)
    row, column = of_layer(params.starts, layer, bits.below(bits.mix(noise, 2), choices))
    zero = jnp.int32(0)
    return GridState(
        time=zero,
        family=jnp.int32(params.family),
        layer=layer,
        level=level,
        row=row,
        column=column,
        held=zero,
        deaths=zero,
        beat=zero,
        last_action=jnp.int32(NO_ACTION),
        gauge=zero,
        screen=jnp.uint32(0),
    )


def barred(state: GridState, action: Array, kind: Array, colour: Array) -> Array:
    return solid(kind) | ((kind == Kind.DOOR) & ~holds(state, colour)) | ((kind == Kind.CLIFF) & (action != colour))


def _collected(state: GridState, kind: Array, colour: Array, params: GridParams) -> Array:
    in_turn = jnp.logical_not(params.ordered) | (state.held == (1 << colour) - 1)
    return jnp.where((kind == Kind.KEY) | ((kind == Kind.SWITCH) & in_turn), 1 << colour, 0)


def advance(before: GridState, action: Array, params: GridParams) -> tuple[GridState, Outcome]:
    """Any action but the four moves leaves the agent where it is."""
    patrolled = of_layer(params.patrols, before.layer, 0)[0] >= 0
    state = before.replace(time=before.time + 1, beat=(before.beat + patrolled) % PATROL_PERIOD)
    row = state.row + (action == Move.DOWN) - (action == Move.UP).astype(jnp.int32)
    column = state.column + (action == Move.RIGHT) - (action == Move.LEFT).astype(jnp.int32)
    kind, colour = map(computed_once, tile_at(state, params, row, column))
    moves = (action >= 0) & (action < len(Move))
    enters = moves & ~barred(state, action, kind, colour)

    # The enemy is met on the cell that both step to, or by trading places with it. In a control it never kills.
    stays_with_enemy = enemy_at(state, params, state.row, state.column)
    runs_into_enemy = enemy_at(state, params, row, column) | (stays_with_enemy & enemy_at(before, params, row, column))
    caught = jnp.where(enters, runs_into_enemy, stays_with_enemy)
    lethal = params.amount(Dial.LAYOUT) > 0
    enters, caught = computed_once(enters & (lethal | ~(caught & params.enemy_blocks))), computed_once(caught)

    success = enters & (kind == Kind.GOAL) & (jnp.bitwise_count(state.held) >= params.subtasks)
    death = (enters & (kind == Kind.LAVA)) | (caught & lethal)
    respawns = death & (state.deaths + 1 < params.lives)
    start_row, start_column = of_layer(params.starts, state.layer, 0)
    state = state.replace(
        row=jnp.where(respawns, start_row, jnp.where(enters, row, state.row)),
        column=jnp.where(respawns, start_column, jnp.where(enters, column, state.column)),
        held=state.held | enters * _collected(state, kind, colour, params),
        deaths=state.deaths + death,
    )
    penalty = (enters & (kind == Kind.THORNS)) * jnp.float32(params.thorn_penalty) * params.amount(Dial.PENALTY)
    return state, Outcome(success - penalty, success, death, success | (death & ~respawns), moves & ~enters)
