"""Command-line parsing that reports bad arguments as an InputError."""

import argparse
from collections.abc import Callable
from typing import NoReturn

from locograsp_deploy.errors import InputError


class ArgumentParser(argparse.ArgumentParser):
    """An argument parser whose errors are one line, without the usage."""

    def error(self, message: str) -> NoReturn:
        """Raise `message` as an InputError."""
        raise InputError(f"{message}; see `{self.prog} --help`")


def make_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    """Return an argparse `type` that accepts the integers from `minimum` to `maximum`."""

    def parse_integer(text: str) -> int:
        if not (text.isdecimal() and minimum <= int(text) <= maximum):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {minimum} to {maximum}")
        return int(text)

    return parse_integer
