import pytest

from viscot.models.errors import InputError
from viscot.server.pool.roles import engine_spec
from viscot.server.settings import load_settings


def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    config = tmp_path / "viscot.toml"
    config.write_text('port = 1\nmodel = "file"\nhost = "file"\n[vllm_args]\nmax_model_len = 9\n')
    monkeypatch.setenv("VISCOT_CONFIG", str(config))
    monkeypatch.setenv("VISCOT_MODEL", "variable")
    monkeypatch.setenv("VISCOT_HOST", "variable")

    settings = load_settings(host="flag")

    assert (settings.port, settings.model, settings.host) == (1, "variable", "flag")
    assert engine_spec(settings).vllm_args["max_model_len"] == 9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("modle = 'x'", "modle: Extra inputs"),
        ("dialect = 'klingon'", "the dialects are viscot, "),
        ("engine = 'steam'", "'vllm', 'transformers' or 'openai'"),
        ("port = ", "can't be read"),
        (None, "no config file"),
    ],
)
def test_a_wrong_setting_is_named_with_the_right_ones(tmp_path, text, cause):
    if text:
        (tmp_path / "viscot.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_settings(config=tmp_path / "viscot.toml")


def test_a_file_as_windows_saves_it_is_read(tmp_path):
    (tmp_path / "viscot.toml").write_bytes(b"\xef\xbb\xbfport = 8080\r\n")
    assert load_settings(config=tmp_path / "viscot.toml").port == 8080
