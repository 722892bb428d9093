"""Makes this process behave as if it had one CUDA device; see `install_fake_cuda`.

All arithmetic stays on the CPU. Each storage remembers the device that it would be on, mixing devices fails as it does
with CUDA, and checkpoints are tagged as CUDA's. Warp's CPU device takes the role of its GPU.
"""

import traceback
from pathlib import Path

import lightning.pytorch.accelerators.cuda as lightning_cuda
import torch
import warp
from torch import Tensor
from torch.overrides import TorchFunctionMode

import locograsp
from locograsp.sim.backends.warp_scene import WarpScene

CUDA = torch.device("cuda", 0)
CPU = torch.device("cpu")
PACKAGE_DIRECTORY = Path(locograsp.__file__).parent
CUDA_ATTRIBUTES = {"device": CUDA, "is_cuda": True, "is_cpu": False}
CUDA_QUERY_RESULTS = {
    "is_available": True,
    "device_count": 1,
    "current_device": 0,
    "get_device_capability": (7, 0),
    "get_device_name": False,
    "get_rng_state_all": [],
    "is_bf16_supported": False,
    "is_current_stream_capturing": False,
    "set_device": None,
}
SYNCHRONIZING_FUNCTIONS = {
    *("item", "tolist", "__bool__", "__int__", "__float__", "__index__"),  # These return a value to the host.
    *("nonzero", "unique", "repeat_interleave"),  # The shape of their result depends on the data.
    *("tensor", "as_tensor", "new_tensor"),  # These copy from the host.
}
CROSS_DEVICE_FUNCTIONS = {
    "copy_",
    "_foreach_copy_",
    "_has_compatible_shallow_copy_type",
    "__set__",
    "view_as",
    "expand_as",
}
FUNCTIONS_WITHOUT_HOST_SCALARS = {"clamp", "clamp_"}  # All others accept a 0-dimensional tensor from the host.

synchronizations = []  # a description of each call that would make the host wait for the GPU


class FakeGenerator(torch.Generator):
    """A CPU generator that remembers whether it was created for CUDA."""

    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self.is_fake_cuda = torch.device(device).type == "cuda"


def find_tensors(value):
    """Return the tensors in `value`, which may be a nested list or tuple."""
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, list | tuple):
        return [tensor for element in value for tensor in find_tensors(element)]
    return []


def is_on_cuda(tensor):
    with torch._C.DisableTorchFunction():
        return getattr(tensor.untyped_storage(), "is_fake_cuda", False)


def mark_as_cuda(value):
    """Mark the storage of each tensor in `value` as CUDA's, and return `value`."""
    with torch._C.DisableTorchFunction():
        for tensor in find_tensors(value):
            tensor.untyped_storage().is_fake_cuda = True
    return value


def record_synchronization(function_name):
    """Add `function_name` to `synchronizations`, with the innermost line of the package that led to the call."""
    for frame in reversed(traceback.extract_stack()):
        if frame.filename.startswith(f"{PACKAGE_DIRECTORY}/"):
            synchronizations.append(f"{function_name} in {frame.name}: {frame.line}")
            return
    synchronizations.append(function_name)


def get_tensor_attribute(getter, tensor):
    value = getter(tensor)
    if not is_on_cuda(tensor):
        return value
    return CUDA_ATTRIBUTES.get(getter.__self__.__name__, mark_as_cuda(value))


def transfer_tensor(tensor, *args, **kwargs):
    """Implement `Tensor.to`."""
    if args and isinstance(args[0], Tensor):
        device = CUDA if is_on_cuda(args[0]) else CPU
        dtype = args[0].dtype
        non_blocking = False
    else:
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
    is_target_cuda = is_on_cuda(tensor) if device is None else device.type == "cuda"
    changes_device = is_target_cuda != is_on_cuda(tensor)
    if changes_device and not non_blocking:
        record_synchronization("copy")
    result = tensor.to(dtype or tensor.dtype, copy=changes_device)
    return mark_as_cuda(result) if is_target_cuda else result


def is_synchronizing_index(index):
    """Return whether `index` holds a list, a boolean mask or a tensor on the host."""
    parts = index if isinstance(index, tuple) else (index,)
    if any(isinstance(part, list) for part in parts):
        return True
    return any(tensor.dtype == torch.bool or not is_on_cuda(tensor) for tensor in find_tensors(parts))


def is_synchronizing_call(name, args, kwargs):
    if name == "copy_":
        return is_on_cuda(args[0]) != is_on_cuda(args[1]) and not kwargs.get("non_blocking")
    if name in ("__getitem__", "__setitem__"):
        return is_synchronizing_index(args[1])
    return name in SYNCHRONIZING_FUNCTIONS


def check_operand_devices(name, args, operands, kwargs):
    """Raise the error that torch would raise for this call on CUDA, if any."""
    if name in ("numpy", "__array__"):
        raise TypeError("can't convert a cuda:0 tensor to numpy")
    if name in CROSS_DEVICE_FUNCTIONS or "device" in kwargs:
        return
    if name in ("__getitem__", "__setitem__"):
        if not any(is_on_cuda(tensor) for tensor in find_tensors(args[:2])):
            return
        operands = [args[0], *find_tensors(args[2:])]  # The index may be on the host.
    for operand in operands:
        is_accepted_scalar = operand.ndim == 0 and name not in FUNCTIONS_WITHOUT_HOST_SCALARS
        if not is_on_cuda(operand) and not is_accepted_scalar:
            raise RuntimeError(f"{name} expected all tensors on the same device, but found cuda:0 and cpu")


def call_function(function, name, args, kwargs):
    """Run a torch function on the CPU, with the checks that CUDA would make, and mark its result."""
    operands = find_tensors([args, list(kwargs.values())])
    has_cuda_operand = any(is_on_cuda(operand) for operand in operands)
    runs_on_cuda = has_cuda_operand
    if kwargs.get("device") is not None:
        runs_on_cuda = torch.device(kwargs["device"]).type == "cuda"
        kwargs["device"] = CPU
    kwargs.pop("pin_memory", None)
    generator = kwargs.get("generator")
    if generator is not None and getattr(generator, "is_fake_cuda", False) != runs_on_cuda:
        raise RuntimeError(f"{name} got a generator of another device")
    if not runs_on_cuda:
        return function(*args, **kwargs)

    check_operand_devices(name, args, operands, kwargs)
    if is_synchronizing_call(name, args, kwargs):
        record_synchronization("index" if name in ("__getitem__", "__setitem__") else name)
    result = function(*args, **kwargs)
    if name in ("as_tensor", "asarray") and not has_cuda_operand:
        result = result.clone()  # It would otherwise share the storage of its argument on the host.
    return result if name in CROSS_DEVICE_FUNCTIONS else mark_as_cuda(result)


class FakeCudaMode(TorchFunctionMode):
    """Intercepts every torch function and tensor attribute."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name = getattr(func, "__name__", "")
        kwargs = dict(kwargs or {})
        for argument_type in types:
            if not issubclass(argument_type, Tensor):  # A TensorDict makes its own calls, which are intercepted too.
                with self:
                    return argument_type.__torch_function__(func, types, args, kwargs)
        if name == "__get__":
            return get_tensor_attribute(func, args[0])
        if name == "to":
            return transfer_tensor(*args, **kwargs)
        if name == "cpu":
            return transfer_tensor(args[0], CPU, **kwargs)
        return call_function(func, name, args, kwargs)


def make_constant_function(result):
    return lambda *args, **kwargs: result


def get_storage_tag(storage):
    return "cuda:0" if hasattr(storage, "is_fake_cuda") else None


def patch_torch():
    for name, result in CUDA_QUERY_RESULTS.items():
        setattr(torch.cuda, name, make_constant_function(result))
    torch.accelerator.current_accelerator = make_constant_function(None)  # Optimizers would query the driver.
    torch.cuda.synchronize = lambda *args: record_synchronization("synchronize")
    lightning_cuda._clear_cuda_memory = make_constant_function(None)
    torch.Generator = FakeGenerator
    torch.serialization.register_package(0, get_storage_tag, make_constant_function(None))


def patch_warp():
    original_convert_to_warp = WarpScene.convert_to_warp
    original_convert_to_torch = WarpScene.convert_to_torch

    def convert_to_warp(scene, tensor):
        with torch._C.DisableTorchFunction():
            return original_convert_to_warp(scene, tensor)

    def convert_to_torch(scene, array):
        return mark_as_cuda(original_convert_to_torch(scene, array))

    warp.is_cuda_available = make_constant_function(True)
    warp.device_from_torch = lambda device: warp.get_device("cpu")
    WarpScene.convert_to_warp = convert_to_warp
    WarpScene.convert_to_torch = convert_to_torch


def install_fake_cuda():
    """Patch torch, Lightning and Warp for the rest of the process. This cannot be undone, so use a subprocess."""
    patch_torch()
    patch_warp()
    FakeCudaMode().__enter__()
