"""The illustrators. Their library is imported only when one is loaded."""

from .protocol import Brief, Illustrator, IllustratorSpec


def load_illustrator(spec: IllustratorSpec) -> Illustrator:
    """Download and load a text-to-image model, with its safety checker. This blocks."""
    from .diffusion import DiffusersIllustrator

    return DiffusersIllustrator(spec)
