"""Rules for str and bytes. Work on one character is inline; the rest calls cpp/numba/operations.hpp."""

from rabbet.functions.body.text import characters, conversions, formats, methods, operators

__all__ = ["characters", "conversions", "formats", "methods", "operators"]
