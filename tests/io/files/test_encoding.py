import pytest

from colsift import InputError
from tests.io.support import BODY, NUMBERS, get_cells, get_numbers, read


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("encoding", "bom", "display_name"),
    [
        ("utf-8", "", "UTF-8"),
        ("utf-8", "\ufeff", "UTF-8"),
        ("utf-16-le", "\ufeff", "UTF-16"),
        ("utf-16-be", "\ufeff", "UTF-16"),
        ("cp1252", "", "Windows-1252"),
    ],
)
def test_common_encodings_are_detected(save, encoding, bom, display_name, end):
    text = f"{bom}name,Größe,prix €\n{BODY}".replace("\n", end)
    table = read(save(text.encode(encoding)))
    assert get_numbers(table) == {"Größe": NUMBERS["a"], "prix €": NUMBERS["b"]}
    assert display_name in table.notes[0]
    assert ("ReadOptions(encoding" in table.notes[-1]) == (display_name != "UTF-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_late_non_ascii_character_is_decoded(save, encoding):
    text = "name,a\n" + "Ann,1\n" * 100_000 + "Zoë,2\n"
    assert get_cells(read(save(text.encode(encoding))), "name")[-2:] == ["Ann", "Zoë"]


@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "utf-16-le"])
def test_explicit_encoding(save, encoding):
    table = read(save(f"имя,a,b\n{BODY}".encode(encoding)), encoding=encoding)
    assert table.schema.names == ("имя", "a", "b")
    assert len(table.notes) == 1


@pytest.mark.parametrize("size", range(60, 66))
@pytest.mark.parametrize("name", ["utf-8", "utf-16"])
def test_sample_ends_on_a_character_boundary(save, monkeypatch, name, size):
    monkeypatch.setattr("colsift.io.files.encoding.SAMPLE_BYTES", size)
    assert (
        get_cells(read(save(("name,a\n" + "名前😀,1\n" * 20).encode(name))), "name")[0] == "名前😀"
    )


def test_non_ascii_character_after_the_sample_suggests_the_encoding_option(save, monkeypatch):
    monkeypatch.setattr("colsift.io.files.encoding.SAMPLE_BYTES", 64)
    path = save(("name,a\n" + "Ann,1\n" * 500 + "Zoë,2\n").encode("cp1252"))
    with pytest.raises(InputError, match=r"Line 502 is not UTF-8.* ReadOptions\(encoding"):
        read(path)
    assert get_cells(read(path, encoding="cp1252"), "name")[-1] == "Zoë"


@pytest.mark.parametrize("encoding", ["klingon", "hex", "ascii", "utf-8"])
def test_wrong_encoding_is_rejected(save, encoding):
    with pytest.raises(InputError, match=r"ReadOptions\(encoding"):
        read(save(f"é,a,b\n{BODY}".encode("cp1252")), encoding=encoding)


def test_binary_file_is_rejected(save):
    with pytest.raises(InputError, match="neither a known table format nor text"):
        read(save(bytes(range(256)) * 8))


@pytest.mark.parametrize("name", ["−１２", "±±±§¶", "\x1b[31mé", "名前", "👩‍🔬", "Ã©"])
def test_valid_utf8_is_always_detected(save, name):
    assert read(save(f"{name},b\nx,1\ny,2\n")).schema.names == (name, "b")
