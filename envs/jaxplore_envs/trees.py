"""Questions about pytrees and their leaves that both packages ask."""

from typing import Any

import jax
import jax.numpy as jnp


def is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def strongly_typed(tree: Any) -> Any:
    """A Python number would change its type in the first update, and a compiled loop refuses that."""
    return jax.tree.map(lambda x: jnp.asarray(x, jax.typeof(x).dtype) if jax.typeof(x).weak_type else x, tree)


def leaves_by_path(tree: Any, separator: str = ".") -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator=separator): leaf for path, leaf in leaves}


def select(condition: Any, chosen: Any, other: Any) -> Any:
    """`jnp.where` on every leaf, in the types of `other`."""

    def pick(new: Any, old: Any) -> Any:
        picked = jnp.where(condition, new, old)
        return picked if is_key(picked) else picked.astype(jnp.result_type(old))

    return jax.tree.map(pick, chosen, other)


def take(tree: Any, index: Any) -> Any:
    """Index the leading axis of every leaf."""
    return jax.tree.map(lambda leaf: jnp.asarray(leaf).at[index].get(mode="clip"), tree)


def merge_axes(tree: Any) -> Any:
    """Make one axis of the first two, such as [time, env]."""
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), tree)
