"""The layers' own derivative rules against plain automatic differentiation."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.test_util import check_grads
from numpy.testing import assert_allclose

from jaxplore.nn.columns import product
from jaxplore.nn.encoder import Encoder
from jaxplore.nn.gru import fast_unroll
from jaxplore.nn.layers import MLP
from jaxplore.nn.one_hot import OneHot, mean_and_variance, z_scores

random = np.random.default_rng(0)


def normal(*shape):
    return jnp.float32(random.normal(size=shape))


def test_a_product_differentiates_in_both_modes():
    check_grads(jax.jit(product), (normal(3, 4), normal(4, 5)), order=2, atol=1e-2, rtol=1e-2)


@pytest.mark.parametrize(("cells", "counts", "whitened"), [(9, (11, 8), True), (31, (7,), False), (1, (40,), False)])
def test_symbols_that_are_looked_up_give_what_their_features_do(cells, counts, whitened):
    symbols = random.integers(-1, max(counts) + 1, size=(2, 3, cells * len(counts)))  # some are outside their range
    parts = [symbols[..., channel :: len(counts), None] == np.arange(count) for channel, count in enumerate(counts)]
    both = OneHot(jnp.int32(symbols), counts), jnp.float32(np.dstack([part.reshape(2, 3, -1) for part in parts]))
    network = MLP((5,), 2)
    params = network.init(jax.random.key(0), both[0])

    @jax.jit
    def outputs_and_gradients(x):
        mean, variance = mean_and_variance(x)
        x = z_scores(x, mean, 0.01 + variance**0.5, limit=2) if whitened else x
        return variance, network.apply(params, x), jax.grad(lambda p: jnp.sin(network.apply(p, x)).sum())(params)

    jax.tree.map(partial(assert_allclose, atol=1e-4), *map(outputs_and_gradients, both))


def textbook_gru(weights, carry, driven, first):
    states = []
    for inputs, begins in zip(jnp.split(driven, len(first), axis=-1), first, strict=True):
        carry = carry * ~begins
        echo = jnp.split(weights @ carry, 3)
        reset, update = (jax.nn.sigmoid(inputs[gate] + echo[gate]) for gate in range(2))
        carry = (1 - update) * jnp.tanh(inputs[2] + reset * echo[2]) + update * carry
        states.append(carry)
    return jnp.hstack(states)


@pytest.mark.parametrize("steps", [1, 5])
def test_the_gru_and_its_gradients_across_resets(steps):
    inputs, pull = (normal(12, 4), normal(4, 3), normal(3, 4, steps * 3)), normal(4, steps * 3)
    first = np.arange(steps * 3).reshape(steps, 3) % 4 == 0

    def states_and_gradients(unroll):
        states, back = jax.vjp(lambda *inputs: unroll(*inputs, first), *inputs)
        return states, *back(pull)

    ours, textbook = (
        jax.jit(states_and_gradients, static_argnums=0)(f) for f in (partial(fast_unroll, None), textbook_gru)
    )
    for found, expected in zip(ours, textbook, strict=True):
        assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(12, 24, 3), (44, 38, 1)])
def test_convolutions_are_xlas_own(shape):
    encoder, images = Encoder((), image_shape=shape), normal(2, *shape)
    params = encoder.init(jax.random.key(0), images.reshape(2, -1))
    x = images
    for layer, (side, stride) in zip(params["params"]["Convolutions_0"].values(), [(4, 4), (3, 2)], strict=False):
        kernel = layer["kernel_transposed"].T.reshape(side, side, x.shape[-1], -1)
        padding = [(0, (side - length) % stride) for length in x.shape[1:3]]
        axes = "NHWC", "HWIO", "NHWC"
        x = jax.nn.relu(jax.lax.conv_general_dilated(x, kernel, (stride, stride), padding, dimension_numbers=axes))
    assert_allclose(encoder.apply(params, images.reshape(2, -1)), x.reshape(2, -1), atol=1e-4)
