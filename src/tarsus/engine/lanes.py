"""A few floats that the processor works on at once, in its vector registers.

With the compiler off, `Lanes` are NumPy arrays. A kernel can use `+ - * /`, comparisons, `abs` and `rint` on
them, among themselves or with a float, and take one lane by a constant index.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from tarsus.engine.lane_types import LanesType, from_floats, piecewise, sum_of

F = TypeVar("F", bound=Callable[..., Any])

WIDE = 6

Lanes = NDArray[np.float64]
Mask = NDArray[np.bool_]
Wide = Annotated[Lanes, WIDE]  # a six-vector; it can be a field of a row


def compiled_as(typing: Callable[..., Any]) -> Callable[[F], F]:
    """The function stands for an intrinsic of Numba's while the compiler is off."""
    return lambda function: function if cast(Any, numba.config).DISABLE_JIT else cast(Any, intrinsic(typing))


def _type_lanes(context: Any, floats: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return from_floats(builder, cgutils.unpack_tuple(builder, values[0]))

    return LanesType(types.float64, len(floats))(types.UniTuple(types.float64, len(floats))), lower


@compiled_as(_type_lanes)
def lanes(floats: tuple[float, ...]) -> Lanes:
    """Of an even count."""
    return np.array(floats)


def _type_where(context: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return piecewise(builder, builder.select, values, mask.count)

    return LanesType(types.float64, mask.count)(mask, chosen, otherwise), lower


@compiled_as(_type_where)
def where(mask: Mask, chosen: Lanes | float, otherwise: Lanes | float) -> Lanes:
    return np.where(mask, chosen, otherwise)


def _type_total(context: Any, floats: Any) -> Any:
    return types.float64(floats), lambda context, builder, signature, values: sum_of(builder, values[0])


@compiled_as(_type_total)
def total(floats: Lanes) -> float:
    return float(floats.sum())
