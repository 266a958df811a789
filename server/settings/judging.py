"""The settings of the models that benchmarks score with."""

from pydantic import SecretStr

from .group import Group


class JudgeSettings(Group):
    judge: str | None = None
    """Grades a benchmark's answers: a hub name, a folder, `served`, or a name at `judge_url`."""
    judge_url: str | None = None
    """An OpenAI-compatible server to use as the judge."""
    judge_api_key: SecretStr | None = None
    """That server's key."""
    scorer: str = "sentence-transformers/all-mpnet-base-v2"
    """The infill benchmark's encoder. It must not be the embedder that chooses."""
