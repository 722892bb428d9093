"""Typed messages between the processes of the runtime, as MessagePack over ZeroMQ."""
