import pytest

from fogstrike._base.errors import InputError
from fogstrike._base.text import decode_text, read_settings, read_text


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_way_of_saving_gives_the_same_text(tmp_path, encoding, line_end):
    (tmp_path / "t").write_bytes(f"café €5{line_end}two{line_end}".encode(encoding))
    assert read_text(tmp_path / "t") == "café €5\ntwo\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "cp1252"])
def test_no_name_is_garbled_in_a_short_file(encoding):
    for name in ("bob", "é", "ß", "naïve™", "ÀÉÎÕÜ", "¯\\_o", "“x”", "xX_†_Xx", "Žižek", "a\xa0b"):
        text = f'name = "{name}"\n'
        assert decode_text(text.encode(encoding)) == text
        assert decode_text(f"{text}\x1a".encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file_decides(encoding):
    text = "1,bob,100.5\n" * 100_000 + "2,José,3\n"
    assert decode_text(text.encode(encoding)).endswith("José,3\n")


def test_a_stray_byte_spoils_no_other_letter():
    assert decode_text("Zoë,Jürgen,caf".encode() + b"\xe9\n") == "Zoë,Jürgen,café\n"
    assert decode_text("Zoë,\x03Jürgen\n".encode()) == "Zoë,\x03Jürgen\n"
    with pytest.raises(ValueError, match="line 2"):
        decode_text("Zoë\nJürgen".encode() + b"\x81")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x89PNG\0\0\0", "binary"),
        ("café au lait".encode("utf-16")[:-1], "not a text file"),
        (b"text\n" * 500 + b"\0", "binary"),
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
