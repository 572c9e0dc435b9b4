"""How Numba sees a bundle: one pointer, to the tables that a `NamedTuple` holds.

As a tuple it would be taken apart and put together again at every call, which is slow to compile.
"""

from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils, types
from numba.core.datamodel.models import PrimitiveModel
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, register_model, typeof_impl, unbox

from tarsus.engine.row_types import tagged

B = TypeVar("B", bound=type)


def bundle(declared: B) -> B:
    """Marks a `NamedTuple` of tables, arrays and other bundles. A kernel can only read its fields by name."""
    typeof_impl.register(declared)(_type_of)
    return declared


class BundleType(types.Type):
    def __init__(self, content: Any) -> None:
        self.content = content
        super().__init__(f"Bundle({content})")

    @property
    def mangling_args(self) -> tuple[str, tuple[int]]:
        return self.content.instance_class.__name__, (cast(Any, self)._code,)


def _type_of(tables: Any, context: Any) -> BundleType:
    return _bundle_type(cast(Any, type(tables)), tuple(map(numba.typeof, tables)))


@cache
def _bundle_type(declared: Any, kinds: tuple[Any, ...]) -> BundleType:
    return BundleType(cast(Any, types.BaseTuple).from_types(kinds, declared))


@register_model(BundleType)
class _BundleModel(PrimitiveModel):
    def __init__(self, manager: Any, kind: BundleType) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)


def packed(builder: Any, content: Any) -> Any:
    """A bundle of this tuple, which lasts until the function being built returns."""
    return builder.bitcast(cgutils.alloca_once_value(builder, content), cgutils.voidptr_t)


def unpacked(context: Any, builder: Any, kind: BundleType, value: Any) -> Any:
    return builder.load(builder.bitcast(value, context.get_value_type(kind.content).as_pointer()))


@unbox(BundleType)
def _unbox_bundle(kind: BundleType, tables: Any, boxing: Any) -> NativeValue:
    content = boxing.unbox(kind.content, tables)
    return NativeValue(packed(boxing.builder, content.value), content.is_error, content.cleanup)


@infer_getattr
class _TypeField(AttributeTemplate):
    key = BundleType

    def generic_resolve(self, kind: BundleType, name: str) -> Any:  # type: ignore[override]
        return dict(zip(kind.content.fields, kind.content, strict=True)).get(name)


@lower_getattr_generic(BundleType)
def _field(context: Any, builder: Any, kind: BundleType, value: Any, name: str) -> Any:
    content, index = context.get_value_type(kind.content), kind.content.fields.index(name)
    place = cgutils.gep_inbounds(builder, builder.bitcast(value, content.as_pointer()), 0, index)
    return tagged(builder.load(place), "bundle")
