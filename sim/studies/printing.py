"""How results print."""

from collections.abc import Mapping


class Printed:
    """A result that shows its text at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)


def aligned(title: str, lines: Mapping[str, str]) -> str:
    """A title, then each name beside its text. Lines without text are left out."""
    width = max(map(len, lines))
    return "\n".join([title, *(f"  {name:<{width}}  {text}" for name, text in lines.items() if text)])
