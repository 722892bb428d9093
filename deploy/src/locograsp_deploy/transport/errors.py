"""The error of a failed request."""


class RpcError(Exception):
    """A request failed: its peer is not listening, timed out, sent a malformed message, or replied with an error."""
