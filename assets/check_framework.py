"""Runs one small computation on the GPU with the framework that the argument names. The last line says that it did."""

import ctypes
import sys


def pytorch() -> bool:
    import torch

    # `torch.cuda.is_available()` is true even where the wheel has no code for the GPU.
    ones = torch.ones(1, 1, 4, 4, device="cuda")
    return bool(torch.nn.functional.conv2d(ones, ones).item() == 16)


def tensorflow() -> bool:
    import tensorflow as tf

    result = tf.nn.conv2d(tf.ones((1, 4, 4, 1)), tf.ones((4, 4, 1, 1)), 1, "VALID")
    return "GPU" in result.device and bool(result.numpy().item() == 16)


def jax() -> bool:
    import jax

    ones = jax.device_put(jax.numpy.ones(4), jax.devices("gpu")[0])
    return bool(ones.sum() == 4)


def onnxruntime() -> bool:
    import numpy
    import onnxruntime
    import onnxruntime.datasets

    if hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()
    model = onnxruntime.datasets.get_example("sigmoid.onnx")
    session = onnxruntime.InferenceSession(model, providers=["CUDAExecutionProvider"])
    [given] = session.get_inputs()
    [result] = session.run(None, {given.name: numpy.zeros(given.shape, "float32")})
    # It falls back to the CPU with only a warning.
    return session.get_providers()[0] == "CUDAExecutionProvider" and bool(numpy.allclose(result, 0.5))


def ctranslate2() -> bool:
    import ctranslate2
    import numpy

    # Without a model it can only convert numbers. cuBLAS is what a model would load next.
    ctypes.CDLL("libcublas.so.11" if ctranslate2.__version__.startswith("3.") else "libcublas.so.12")
    numbers = ctranslate2.StorageView.from_array(numpy.arange(4, dtype="float32"))
    halved = numbers.to_device(ctranslate2.Device.cuda).to(ctranslate2.DataType.float16)
    return bool(numpy.array(halved.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu)).sum() == 6)


def cupy() -> bool:
    import cupy

    return bool(cupy.arange(4).sum() == 6)


checks = {check.__name__: check for check in (pytorch, tensorflow, jax, onnxruntime, ctranslate2, cupy)}
if not checks[sys.argv[1]]():
    sys.exit("it ran on the CPU, or its result was wrong")
print("computed on the GPU")
