"""Encodes messages as MessagePack, so that nothing that arrives can run as code."""

from functools import cache

import msgspec
import numpy as np

from locograsp_deploy.transport.errors import RpcError

ARRAY_DTYPES = ("<f4", "<f8", "<u2", "|u1", "|b1")
_PackedArray = tuple[str, tuple[int, ...], bytes]  # the dtype, the shape and the data


def encode_message(message: object) -> bytes:
    """Serialize `message`, which may hold structs, dataclasses, built-in containers and NumPy arrays."""
    return msgspec.msgpack.encode(message, enc_hook=_pack_array)


def decode_message[Message](data: bytes, message_type: type[Message]) -> Message:
    """Deserialize `data` as a `message_type`, or raise `RpcError`. The arrays in the result are read-only."""
    decoded_type: type = message_type
    try:
        return _get_decoder(decoded_type).decode(data)
    except (msgspec.DecodeError, ValueError, OverflowError, RecursionError) as error:
        raise RpcError(f"a message is malformed ({error})") from error


def _pack_array(array: np.ndarray) -> _PackedArray:
    return array.dtype.str, array.shape, array.tobytes()


def _unpack_array(_array_type: type, packed_array: _PackedArray) -> np.ndarray:
    dtype, shape, data = packed_array
    if dtype not in ARRAY_DTYPES:
        raise ValueError(f"an array's dtype is not one of {', '.join(ARRAY_DTYPES)}")
    return np.frombuffer(data, dtype).reshape(shape)


@cache
def _get_decoder(message_type: type) -> msgspec.msgpack.Decoder:
    return msgspec.msgpack.Decoder(message_type, dec_hook=_unpack_array)
