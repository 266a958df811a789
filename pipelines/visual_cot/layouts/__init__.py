"""The ways in which a model is shown its crops in the answering pass."""

from ....models.engine import Capability
from ..conversation import Conversation
from ..model import VisionModel
from .base import CropLayout
from .pictures import Alone, Appended, OwnTurn
from .tiles import NativeTiles


def layout_for(model: VisionModel, conversation: Conversation, brief: bool) -> CropLayout:
    """The way that the model knows. Pictures in high detail leave it no tiles for crops."""
    if model.dialect.crop_alone:
        layout = Alone
    elif model.dialect.crop_turn:
        layout = OwnTurn
    elif model.can(Capability.TILES) and all(p.detail == "low" for p in conversation.pictures):
        layout = NativeTiles
    else:
        layout = Appended
    return layout(model, conversation, brief)
