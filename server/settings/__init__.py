"""Every setting. Flags come first, then VISCOT_* variables, then the TOML file."""

import tomllib
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from ...models.errors import InputError
from ...models.types import EngineKind
from .access import AccessSettings
from .infilling import InfillSettings
from .jobs import JobSettings
from .judging import JudgeSettings
from .limits import LimitSettings
from .logs import LogSettings
from .training import TrainSettings

MB = 1 << 20


class _TomlFile(TomlConfigSettingsSource):
    def _read_file(self, file_path: Path | Traversable) -> dict[str, Any]:
        """Windows' editors begin a file with a byte-order mark."""
        return tomllib.loads(file_path.read_text("utf-8-sig"))


class Settings(  # pyright: ignore[reportIncompatibleVariableOverride]
    BaseSettings,
    AccessSettings,
    LimitSettings,
    LogSettings,
    InfillSettings,
    JobSettings,
    JudgeSettings,
    TrainSettings,
):
    model_config = SettingsConfigDict(
        env_prefix="VISCOT_", env_ignore_empty=True, frozen=True, use_attribute_docstrings=True
    )

    config: Path | None = None
    """A TOML file of settings, under these names with underscores."""
    data_dir: Path = platformdirs.user_data_path("viscot")
    """Where uploads, jobs, trained models and converted checkpoints are kept. By default the user's
    own, such as ~/.local/share/viscot."""
    port: int = Field(8000, ge=0, le=65535)
    """The port to listen on."""

    model: str | None = None
    """A hub name or a folder. By default VisCoT-7b-336 on vLLM, and otherwise SmolVLM-500M."""
    dialect: str | None = None
    """How the model writes boxes, or none. By default told from its config, or found by trial."""
    detector: str | None = None
    """Boxes a thing by its name: a zero-shot object detector's hub name or folder. By default
    DETR for common things, and OWL-ViT base for all others. It runs on `infill_device`, or on the
    CPU where vLLM has the whole card."""
    label_encoder: str = "sentence-transformers/LaBSE"
    """The sentence encoder that matches a schema's fields with labels in any language."""
    reranker: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    """The cross-encoder that finds which page of a file answers a question. For English alone,
    cross-encoder/ms-marco-MiniLM-L6-v2 has half as many layers."""
    quoter: str = "deepset/roberta-base-squad2"
    """The extractive reader that quotes an answer from English prose, as a second opinion. It must
    have been trained on unanswerable questions too."""
    engine: EngineKind | None = None
    """By default openai given a URL, vllm beside an NVIDIA GPU, and otherwise transformers."""
    device: str | None = None
    """cpu, cuda, cuda:1 or mps, which implies the transformers engine. By default the best."""
    dtype: Literal["float32", "float16", "bfloat16"] | None = None
    """By default the checkpoint's own on a GPU, and float32 on a CPU. One with AVX-512 BF16
    multiplies a vision model's bfloat16 weights as they are, unless this is float32."""
    int8: bool = True
    """On a CPU, run SmolVLM's vision tower in 8-bit integers. Giving a dtype turns this off."""
    cache_mb: int = Field(1024, ge=0)
    """The transformers engine's room for image features and prompt prefixes. A page takes about
    70 MB, or 300 with a model of billions of weights. Pages that don't fit are read again."""
    vllm_args: dict[str, Any] = {}
    """Arguments for vLLM's engine, as JSON: {"max_model_len": 4096}. By default it gets the longest
    context that fits, and room for two adapters of rank 64 in a batch."""
    tool_parser: str | None = None
    """vLLM's parser of the model's tool calls, such as hermes. By default, told from a chat
    template that writes them as Hermes, Qwen3.5, GLM or Gemma 4 do."""
    engine_url: str | None = None
    """An OpenAI-compatible server to use as the engine, such as http://127.0.0.1:8001/v1. If it
    lists several models, give `model` too."""
    engine_api_key: SecretStr | None = None
    """That server's key."""
    engine_timeout: float = Field(120, gt=0)
    """Seconds that a remote server may go without writing a token, whatever pings it sends."""
    engine_retries: int = Field(2, ge=0, le=10)
    """Further tries when a remote server is unreachable, busy or failing."""

    @property
    def side_device(self) -> str | None:
        """Of the models beside the served one."""
        return self.infill_device or self.device

    @field_validator("dialect")
    @classmethod
    def _known_dialect(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            from ...pipelines.visual_cot.dialects import DIALECTS, NO_BOXES
        except ModuleNotFoundError:  # viscot-client may share a server's settings
            return name
        if name.lower() not in (*DIALECTS, NO_BOXES):
            raise ValueError(f"the dialects are {', '.join(DIALECTS)} and {NO_BOXES}")
        return name.lower()

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        config = init_settings().get("config") or env_settings().get("config")
        if config and not Path(config).expanduser().is_file():
            raise SettingsError(f"there is no config file at {config}")
        return init_settings, env_settings, _TomlFile(settings_cls, config)


def load_settings(**flags: Any) -> Settings:
    """Settings, or one error that names each that is wrong."""
    try:
        return Settings(**flags)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, f['loc']))}: {f['msg']}" for f in error.errors())
        raise InputError(f"Bad settings. {'; '.join(faults)}") from error
    except ValueError as error:  # the TOML file, or a variable's JSON
        raise InputError(f"The settings can't be read: {error}") from error
