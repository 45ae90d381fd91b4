"""A table as people save it reads like a clean one, or the message names the line."""

import itertools
import re

import pyarrow as pa
import pytest

from fogstrike._base.errors import InputError
from fogstrike.rounds import read_rounds


def european(text):
    return text.replace(",", ";").replace(".", ",")


def grouped(text):
    return re.sub(r";(\d)(\d{3},)", r";\1.\2", european(text))


MESS = {
    "decimal commas": european,
    "thousands separators": grouped,
    "quoted decimal commas": lambda t: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', t),
    "tabs": lambda t: t.replace(",", "\t"),
    "padding": lambda t: t.replace(",", " , "),
    "CRLF": lambda t: t.replace("\n", "\r\n"),
    "CR": lambda t: t.replace("\n", "\r"),
    "title": lambda t: "sep=;\nPositions; by round, time and player;;;\n;;;;\n" + european(t),
    "blank rows": lambda t: t.replace("true\n", "true\n\n,,,,,,,,\n"),
    "trailing separators": lambda t: t.replace("\n", ",,\n"),
    "repeated header": lambda t: t.replace("\n2,0.0,Zoë", "\n" + t.split("\n")[0] + "\n2,0.0,Zoë"),
    "repeated rows": lambda t: t + t.split("\n", 1)[1],
    "letter case": lambda t: t.split("\n")[0].upper() + "\n" + t.split("\n", 1)[1].replace("true", "TRUE"),
    "sides as words": lambda t: t.replace(",ct,", ",Counter-Terrorist,").replace(",t,", ",TERRORIST,", 7),
    "sides as numbers": lambda t: t.replace(",ct,", ",3,").replace(",t,", ",2.0,"),
    "minus signs": lambda t: t.replace("-", "−"),
    "decomposed accents": lambda t: t.replace("ë", "e\u0308", 5),
    "a name in another case": lambda t: t.replace("Zoë", "ZOË", 3),
    "a misspelt name": lambda t: t.replace("2.0,ana", "2.0,anna", 1),
    "round numbers with exponents": lambda t: t.replace("\n2,", "\n2.000e+00,"),
    "a spectator": lambda t: t + "1,0.0,tv,Spectator,0,0,0,0,true\n",
}


@pytest.fixture(scope="module")
def clean(table):
    return table.write_csv(), read_rounds(table).to_frame()


@pytest.mark.parametrize("mess", MESS)
def test_mess_changes_nothing(clean, tmp_path, mess):
    text, expected = clean
    assert MESS[mess](text) != text
    (tmp_path / "é t.csv").write_bytes(MESS[mess](text).encode())
    assert read_rounds(tmp_path / "é t.csv").to_frame().equals(expected)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_the_encoding_changes_nothing(clean, tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes(european(clean[0]).encode(encoding))
    assert read_rounds(tmp_path / "t.csv").to_frame().equals(clean[1])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "cp1252"])
def test_a_large_table_may_have_its_first_accent_late(tmp_path, encoding):
    rows = [f"1,{time},{name},t,1,5,0,{'.' * 30_000}" for name in ("bob", "José") for time in range(120)]
    (tmp_path / "t.csv").write_text("\n".join(["round,time,player,side,x,y,yaw,note", *rows]), encoding)
    assert set(read_rounds(tmp_path / "t.csv").to_frame()["player"]) == {"bob", "José"}


def test_a_table_that_a_crash_padded_with_zeros_is_refused(clean, tmp_path):
    (tmp_path / "t.csv").write_bytes(clean[0].encode() + bytes(8))
    with pytest.raises(InputError, match="binary data"):
        read_rounds(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1;0;a;t;1,234;5\n1;1;a;t;1,334;5", "line 4: '1,234' .* decimal mark or a thousands"),
        ("1;0;a;t;1.234;5\n1;1;a;t;1.334;5", "line 4: '1.234' .* decimal mark or a thousands"),
        ("1;0,5;a;t;1;5\n1;1;a;t;1.5;5", "line 5: '1.5' in column 'x' is not a number with ','"),
        ("1;0;a;t;1;5\n1;1;a;t;one;5", "line 5: 'one' in column 'x' is not a number"),
        ("1;0;a;t;inf;5", "line 4: 'inf'"),
        ("1;0;a;t;1;5\n1;1;a;t;1", "line 5 has 5 cells"),
        ("1;0;a;t;1;5;6", "line 4 has 7 cells"),
        ('1;0;"a;t;1;5\n1;1;a;t;1;5', "line 4 cannot be split"),
        ("1;0;a;t;1;5\n1;0;b;tt;1;5", "line 5: the side 'tt'"),
        ("1;0;a;1;1;5\n1;0;b;2;1;5\n1;0;c;3;1;5", "sides 1, 2, 3 may be teams"),
        ("1;0;a;t;1;5\n1;0;a;t;2;5", "line 5: 'a' is at the same time of round 1 as in line 4"),
        ("1;;a;t;1;5", "line 4: it has no time"),
        ("1;0;;t;1;5", "line 4: it names no player"),
        ("first;0;a;t;1;5", "line 4: 'first' is not a round"),
        ("", "no rows"),
    ],
)
def test_doubt_names_the_line_and_the_cause(tmp_path, rows, message):
    (tmp_path / "t.csv").write_text(f"A title\n\nround;time;player;side;x;y\n{rows}\n")
    with pytest.raises(InputError, match=rf"t\.csv: .*{message}"):
        read_rounds(tmp_path / "t.csv")


@pytest.mark.parametrize(("decimal", "x"), [(",", 1.234), (".", 1234)])
def test_the_decimal_setting_settles_it(tmp_path, decimal, x):
    (tmp_path / "t.csv").write_text("round;time;player;side;x;y;yaw\n1;0;a;t;1,234;5;0\n")
    assert read_rounds(tmp_path / "t.csv", decimal=decimal)[0].position[0, 0, 0] == pytest.approx(x)


def test_two_columns_for_one_thing_are_refused(tmp_path):
    (tmp_path / "t.csv").write_text("round,time,player,side,x,y,X\n1,0,a,t,1,2,3\n")
    with pytest.raises(InputError, match="could both be x"):
        read_rounds(tmp_path / "t.csv")


def test_a_table_packed_with_zstd_reads_like_a_plain_one(clean, tmp_path):
    (tmp_path / "tracks.csv.zst").write_bytes(pa.compress(clean[0].encode(), "zstd", asbytes=True))
    assert read_rounds(tmp_path / "tracks.csv.zst").to_frame().equals(clean[1])


@pytest.mark.parametrize("damage", [b"ana\xe9", b"ana\xc3", b"\x03ana"], ids=["stray", "cut", "colour"])
def test_an_odd_byte_in_one_name_garbles_no_other(clean, tmp_path, damage):
    (tmp_path / "t.csv").write_bytes(clean[0].encode().replace(b"ana", damage))
    rounds = read_rounds(tmp_path / "t.csv")
    assert "Zoë" in [player.name for player in rounds[0].players] and len(rounds.to_frame()) == len(clean[1])


@pytest.mark.parametrize("lost", [range(5, 8), range(5, 17), range(3), range(21, 25)], ids=str)
@pytest.mark.parametrize("placeholder", ["0,0", "-9999,-9999"])
def test_a_player_whom_the_logger_lost_is_not_at_its_placeholder(tmp_path, lost, placeholder):
    lines = ["round,time,player,side,x,y,yaw"]
    for frame, (name, side, y) in itertools.product(range(25), [("ana", "t", 2000), ("cy", "ct", 3000)]):
        place = placeholder if name == "cy" and frame in lost else f"{2000 + 100 * frame},{y}"
        lines.append(f"1,{frame / 2},{name},{side},{place},0")
    (tmp_path / "t.csv").write_text("\n".join(lines))
    (one,) = read_rounds(tmp_path / "t.csv", keep_all=True)
    assert one.alive[lost[-1] + 1 :].all() and one.valid[:, 0].all()
    assert not one.valid[lost, 1].any() and one.valid[:, 1].sum() == 25 - len(lost)
