"""How large and how deeply nested a user's file may be."""

from ..core.errors import UserError

MAX_BYTES = 512 * 2**20
MAX_NESTING = 32


def too_large(name: object) -> UserError:
    return UserError(f"{name}: larger than the limit of {MAX_BYTES // 2**20} MB")
