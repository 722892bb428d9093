"""The error that bad input raises. Both distributions share the class."""

from locograsp_deploy.errors import InputError, make_unknown_choice_error

__all__ = ["InputError", "make_unknown_choice_error"]
