import pytest

from fogstrike._base.errors import InputError
from fogstrike._base.text import read_settings, read_text


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_way_of_saving_gives_the_same_text(tmp_path, encoding, line_end):
    (tmp_path / "t").write_bytes(f"café €5{line_end}two{line_end}".encode(encoding))
    assert read_text(tmp_path / "t") == "café €5\ntwo\n"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x89PNG\0\0\0", "binary"),
        ("é\n\n".encode() + b"\xe9 ", "line 3 is not valid UTF-8"),
        (b"\x81", "neither"),
    ],
)
def test_what_is_not_text_is_refused(tmp_path, data, message):
    (tmp_path / "t").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "t")


@pytest.mark.parametrize("text", ['Tick-Rate = 64\nname = "é"', '{"tick rate": 64, "NAME": "é"}'])
def test_settings_in_toml_or_json(tmp_path, text):
    (tmp_path / "s").write_bytes(text.encode("cp1252"))
    assert read_settings(tmp_path / "s") == {"tick_rate": 64, "name": "é"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = 1\nb = 1,5", "line 2"),
        ('{"a": 1,\n}', "line 2"),
        ("a = 1\nA = 2", "twice"),
        ("a = " + "[" * 5000, "nested"),
    ],
    ids=["toml", "json", "repeat", "nesting"],
)
def test_bad_settings_name_the_cause(tmp_path, text, message):
    (tmp_path / "s").write_text(text)
    with pytest.raises(InputError, match=message):
        read_settings(tmp_path / "s")
