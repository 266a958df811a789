"""What each group of settings is built on."""

from pydantic import BaseModel, ConfigDict


class Group(BaseModel):
    """The text under a field is its flag's help."""

    model_config = ConfigDict(use_attribute_docstrings=True)
