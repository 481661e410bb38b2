"""Calls the installed package of ../python_kernels with the arrays of Numba and `cuda.core`, on two devices."""

import ctypes
import gc
import sys
import threading
import types
import unittest
import weakref
from typing import Any

import kernels
import numpy as np
from cuda.bindings import driver
from cuda.core import Buffer, Device
from cuda.core.utils import StridedMemoryView
from numba import cuda


def ones(shape: Any, dtype: Any = "f4") -> Any:
    return cuda.to_device(np.ones(shape, dtype))


def dlpack(array: Any, **options: Any) -> Any:
    """The same memory, as an array that has only DLPack."""
    buffer = Buffer.from_handle(array.__cuda_array_interface__["data"][0], array.nbytes, owner=array)
    return StridedMemoryView.from_buffer(buffer, array.shape, dtype=array.dtype, **options)


def interface(array: Any, **changes: Any) -> Any:
    return types.SimpleNamespace(
        __cuda_array_interface__=array.__cuda_array_interface__ | changes, keeps=array
    )


def equal(array: Any, expected: Any) -> None:
    kernels.wait()
    np.testing.assert_array_equal(array.copy_to_host(), expected)


class Values(unittest.TestCase):
    def test_both_protocols(self) -> None:
        x, y = cuda.to_device(np.arange(1000, dtype="f4")), ones((10, 100))
        kernels.saxpy(2.0, x, y)
        kernels.saxpy(y=dlpack(y), x=dlpack(x, is_readonly=True), a=1)
        equal(y, 3 * np.arange(1000).reshape(10, 100) + 1)
        kernels.saxpy(2.0, ones(0), ones((0, 3)))
        self.assertIn('""" and \\ and é stay text.\n\nx: float32\ny: float32, written', kernels.saxpy.__doc__)

    def test_a_launch_has_an_owner_for_each_part_of_each_view(self) -> None:
        z, y, x = np.indices((9, 40, 70), "u8")
        flat, y0, x0 = np.arange(900, dtype="u8"), y[0], x[0]
        for kernel, expected in [
            (kernels.elements3, x + 100 * y + 10_000 * z),
            (kernels.array_chunks, flat // 3),
            (lambda array: kernels.chunks((array, 2)), flat // 2),
            (kernels.rows, np.indices((300, 2))[0]),
            (kernels.tiles, (x0 + 100 * y0) * (x0 % 2 + y0 % 3 == 0)),
            (kernels.tiles3, (x + 100 * y + 10_000 * z) * (x % 2 + y % 3 + z % 4 == 0)),
            (kernels.block_elements, flat[:50]),
            (kernels.block_rows, y0),
            (kernels.block_tiles, x0 // 2 * 2 + y0 // 3 * 300),
            (kernels.warp_elements, flat),
            (kernels.warp_rows, y0),
            (kernels.warp_tiles, x0 // 8 * 8 + y0 // 16 * 1600),
        ]:
            with self.subTest(kernel.__name__):
                array = cuda.to_device(np.zeros(expected.shape, "u8"))
                kernel(array)
                equal(array, expected)

    def test_columns_of_a_matrix_are_pitched(self) -> None:
        values, expected = np.arange(50 * 9, dtype="i2").reshape(50, 9), np.ones((4, 60), "i2")
        result = cuda.to_device(expected)
        kernels.transpose(cuda.to_device(values)[:, 2:6], result[:, 7:57])
        expected[:, 7:57] = values[:, 2:6].T
        equal(result, expected)

    def test_structs_enums_tuples_and_options(self) -> None:
        weights, points, counts = np.arange(10.0).reshape(5, 2), ones((5, 2), "f8"), ones(5, "i4")
        field = {"step": "Stay", "offsets": None, "weights": cuda.to_device(weights)}
        kernels.advance(field, (7, True), (points, counts))
        equal(points, weights)
        field |= {"step": ("Scale", {"by": 1.5}), "offsets": ones(5, "f8")}
        kernels.advance(field, (255, False), (points, counts))
        equal(points, 1.5 * weights + 1)
        equal(counts, [264] * 5)

    def test_records_atomics_and_appending(self) -> None:
        particles = np.zeros(300, np.dtype([("kind", "u1"), ("position", "f4", 2)], align=True))
        particles["kind"], particles["position"][:, 1] = np.arange(300) % 3, np.arange(300)
        array = interface(cuda.to_device(particles), descr=particles.dtype.descr)
        kinds, heights, first, count = ones(3, "u4"), ones(300), ones(101, "u8"), ones(1, "u4")
        kernels.census(array, kinds, heights, (first, count))
        equal(kinds, [101] * 3)
        equal(heights, np.arange(300))
        self.assertEqual(sorted(first.copy_to_host()[1:]), list(range(0, 300, 3)))
        other = interface(array, descr=[("position", "<f4", (2,)), ("kind", "|u1"), ("", "|V3")])
        with self.assertRaisesRegex(TypeError, "`particles`.*uint8 at 0, float32 at 4, float32 at 8"):
            kernels.census(other, kinds, heights, (first, count))

    def test_shapes_can_be_given(self) -> None:
        kernels.count_threads(512, threads=300)
        kernels.count_threads(6 * 35, grid=(2, 3), block=[5, 7])
        kernels.wait()
        self.assertRaisesRegex(TypeError, "give `threads`", kernels.count_threads, 1)
        self.assertRaisesRegex(ValueError, "in this shape", kernels.count_threads, 1, grid=1, block=2000)


class Failures(unittest.TestCase):
    def test_a_panic_has_its_rust_line(self) -> None:
        y = ones(4)
        kernels.saxpy(1.0, ones(3), y)
        with self.assertRaisesRegex(kernels.KernelPanic, "the len is 3 but the index is 3") as caught:
            kernels.wait()
        panic = caught.exception
        self.assertEqual(
            (panic.kernel, panic.file, panic.line, panic.thread), ("saxpy", "src/lib.rs", 19, [3, 0, 0])
        )
        equal(y, [2, 2, 2, 1])

    def test_the_next_call_raises_what_is_known_by_then(self) -> None:
        limit, result = ones(1, "i8"), ones(1, "i8")
        kernels.wait_(5, limit, result)
        cuda.synchronize()
        with self.assertRaisesRegex(kernels.KernelError, "`wait` returned Err") as caught:
            kernels.wait_(-7, limit, result)
        self.assertEqual(caught.exception.value, {"by": 4})
        kernels.wait_(stream=-9, lambda_=limit, result=result, stream_=0)
        equal(result, [-9])

    def test_each_bad_argument_is_named(self) -> None:
        x, y, on_host = ones(8), ones(8), np.ones(8, "f4")
        with cuda.gpus[1]:
            elsewhere = ones(8)
            elsewhere = [interface(elsewhere), dlpack(elsewhere)]
        address = y.__cuda_array_interface__["data"][0]
        for kind, text, bad in [
            (TypeError, "it has float64, and the kernel takes float32", ones(8, "f8")),
            (TypeError, "it has int32, and the kernel takes float32", dlpack(ones(8, "i4"))),
            (TypeError, "it has the type >f4", interface(y, typestr=">f4")),
            (TypeError, "it is a `list`", [1.0]),
            (ValueError, "not on a CUDA device", on_host),
            (ValueError, "not on a CUDA device", interface(y, data=(on_host.ctypes.data, False))),
            (ValueError, "it is on device 1, and the launch on device 0", elsewhere[0]),
            (ValueError, "it is on device 1, and the launch on device 0", elsewhere[1]),
            (ValueError, "not contiguous", ones(16)[::2]),
            (ValueError, "not contiguous", dlpack(ones((2, 4)), strides=(1, 2))),
            (ValueError, "not aligned to 4", interface(y, data=(address + 2, False), shape=(7,))),
            (ValueError, "read-only", dlpack(y, is_readonly=True)),
            (ValueError, "read-only", interface(y, data=(address, True))),
            (ValueError, "overlaps that of `x`", x[4:]),
        ]:
            with self.subTest(text):
                self.assertRaisesRegex(
                    kind, f"argument `y` to kernel `saxpy`: .*{text}", kernels.saxpy, 2, x, bad
                )
        equal(x, on_host)

    def test_a_part_of_an_argument_is_named(self) -> None:
        field = {"step": "Stay", "offsets": None, "weights": ones((5, 2), "f8")}
        good = [field, (1, True), (ones((5, 2), "f8"), ones(5, "i4"))]
        for kind, text, index, bad in [
            (TypeError, r"`field`.*just the keys", 0, field | {"more": 1}),
            (ValueError, r"`field.step`.*not among", 0, field | {"step": "Leave"}),
            (ValueError, r"`field.weights`.*takes 2 axes", 0, field | {"weights": ones(10, "f8")}),
            (OverflowError, r"\[0\]`.*256 does not fit in uint8", 1, (256, True)),
            (OverflowError, r"\[0\]`.*-1 does not fit in uint8", 1, (-1, True)),
            (TypeError, r"\[0\]`", 1, (1.5, True)),
            (TypeError, r"`pairs\[0\]`.*with 2 in the last axes", 2, (ones(10, "f8"), ones(5, "i4"))),
            (ValueError, r"`pairs\[1\]`.*its extent is \[4\]", 2, (ones((5, 2), "f8"), ones(4, "i4"))),
        ]:
            with self.subTest(text):
                self.assertRaisesRegex(kind, text, kernels.advance, *good[:index], bad, *good[index + 1 :])


class Streams(unittest.TestCase):
    def blocked(self) -> tuple[Any, Any]:
        """A stream that runs nothing until the lock is released."""
        Device(0).set_current()
        stream, lock = Device(0).create_stream(), threading.Lock()
        lock.acquire()
        self.callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: lock.acquire(timeout=60) and None)
        function = driver.CUhostFn(ctypes.cast(self.callback, ctypes.c_void_p).value)
        self.assertEqual(driver.cuLaunchHostFunc(stream.handle, function, 0), (0,))
        return stream, lock

    def assert_waits(self, call: Any) -> None:
        x, y = ones(4), ones(4)
        kernels.saxpy(0.0, x, y)
        kernels.wait()
        stream, lock = self.blocked()
        call(stream, x, y)
        other = Device(0).create_stream()
        seen = y.copy_to_host(stream=cuda.external_stream(int(other.handle)))
        other.sync()
        lock.release()
        np.testing.assert_array_equal(seen, [1] * 4)
        equal(y, [3] * 4)

    def test_a_launch_takes_the_stream_that_is_given(self) -> None:
        self.assert_waits(lambda stream, x, y: kernels.saxpy(2.0, x, y, stream=stream))

    def test_a_launch_takes_the_streams_of_numba(self) -> None:
        self.assert_waits(
            lambda stream, x, y: kernels.saxpy(2.0, x, y, stream=cuda.external_stream(int(stream.handle)))
        )
        y = ones(4)
        kernels.saxpy(2.0, ones(4), y, stream=cuda.default_stream())
        equal(y, [3] * 4)

    def test_a_launch_follows_the_streams_of_its_arrays(self) -> None:
        self.assert_waits(lambda stream, x, y: kernels.saxpy(2.0, interface(x, stream=int(stream.handle)), y))
        self.assert_waits(
            lambda stream, x, y: kernels.saxpy(2.0, x, interface(y, stream=int(stream.handle)), stream=0)
        )

    def test_pytorch_and_cupy_are_asked_for_their_current_streams(self) -> None:
        """Neither runs on the simulator, so these stand in for them."""
        for library, getter, attribute in [
            ("torch", "current_stream", "cuda_stream"),
            ("cupy", "get_current_stream", "ptr"),
        ]:

            def call(stream: Any, x: Any, y: Any) -> None:
                current = types.SimpleNamespace(**{attribute: int(stream.handle)})
                sys.modules[library] = types.ModuleType(library)
                sys.modules[f"{library}.cuda"] = module = types.ModuleType("cuda")
                setattr(module, getter, lambda _device: current)
                view = dlpack(x)
                methods = {
                    name: staticmethod(getattr(view, name)) for name in ["__dlpack__", "__dlpack_device__"]
                }
                tensor = type("Tensor", (), {"__module__": library, "requires_grad": False, **methods})
                kernels.saxpy(2.0, type("Parameter", (tensor,), {})(), y)

            self.assert_waits(call)

    def test_an_exported_array_lives_until_its_launch_has_run(self) -> None:
        x, y = ones(4), ones(4)
        kernels.saxpy(0.0, x, y)
        stream, lock = self.blocked()
        kernels.saxpy(2.0, dlpack(x), y, stream=stream)
        alive = weakref.ref(x)
        del x
        gc.collect()
        was_alive = alive() is not None
        lock.release()
        equal(y, [3] * 4)
        gc.collect()
        self.assertEqual((was_alive, alive()), (True, None))

    def test_a_launch_on_another_device_leaves_the_current_one(self) -> None:
        with cuda.gpus[1]:
            x, y = interface(ones(4)), interface(ones(4))
        Device(0).set_current()
        kernels.saxpy(2.0, x, y)
        kernels.wait()
        self.assertEqual(int(driver.cuCtxGetDevice()[1]), 0)
        with cuda.gpus[1]:
            equal(y.keeps, [3] * 4)


unittest.main()
