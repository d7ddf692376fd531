"""What compiled loops share. Importing this module loads Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from lindisc.matrix.arrays import Integers, Reals
from lindisc.matrix.compressed import CompressedMatrix

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, address: Any) -> Any:
    """Starts to load an address. The processor cannot foresee a shuffled order by itself."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), int32(0), int32(3), int32(1)])

    return numba.void(numba.uintp), generate


def arrays_of(matrix: CompressedMatrix) -> tuple[Integers, Integers, Reals]:
    """In the same types each time, since Numba compiles anew for each."""
    return _fixed(matrix.indptr, np.int64), _fixed(matrix.indices, np.int32), _fixed(matrix.values, None)


def _fixed(array: NDArray[Any], kind: type | None) -> NDArray[Any]:
    view: NDArray[Any] = np.ascontiguousarray(array, kind).view()
    view.flags.writeable = False
    return view
