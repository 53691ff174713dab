"""Options that override what colsift infers about a file, and their names in messages."""

from dataclasses import dataclass

from colsift.errors import InputError, OptionName

#: In order of preference: the earlier ones are less likely to occur inside a cell.
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}

SEP_OPTION = OptionName("ReadOptions(sep=...)", "--sep")
DECIMAL_OPTION = OptionName("ReadOptions(decimal=...)", "--decimal")
ENCODING_OPTION = OptionName("ReadOptions(encoding=...)", "--encoding")
SHEET_OPTION = OptionName("ReadOptions(sheet=...)", "--sheet")
LAYOUT_OPTION = OptionName("ReadOptions(layout=...)", "--layout")
IGNORE_OPTION = OptionName("`ignore`", "--ignore")
LAYER_OPTION = OptionName("`layer`", "--layer")
_LAYOUT_EXAMPLE = OptionName("ReadOptions(layout=(3,1))", "--layout 3,1")
_HEADER_OPTION = OptionName("ReadOptions(header=...)", "--header or --no-header")
LAYOUT_HINT = (
    t"If the data start on a later line, give the numbers of lines to skip and of header rows, "
    t"as in {_LAYOUT_EXAMPLE}."
)


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. ``None`` leaves the choice to colsift.

    Parameters
    ----------
    sep : str, optional
        The character between cells, or ``"space"`` for runs of white space.
    decimal : {".", ","}, optional
        The decimal separator.
    encoding : str, optional
        The text encoding.
    header : bool, optional
        Whether the first row of the table holds the column names.
    sheet : str, optional
        The sheet of a workbook, the file in a zip archive, the variable of a ``.mat`` or ``.npz``
        file, or the layer of an ``.h5ad`` file.
    transpose : bool
        The file has one row per feature, such as genes in rows.
    layout : (int, int), optional
        The lines to skip at the top of a text file or a sheet, and the rows of header after them.
    """

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    transpose: bool = False
    layout: tuple[int, int] | None = None

    @property
    def separator(self) -> str | None:
        """The character that ``sep`` stands for."""
        by_name = {name: character for character, name in SEPARATORS.items()} | {"\\t": "\t"}
        return self.sep and by_name.get(self.sep.lower(), self.sep)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(t"{DECIMAL_OPTION} takes '.' or ',', and not {self.decimal!r}.")
        for name in ("sep", "encoding", "sheet"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"ReadOptions({name}=...) takes text, and not {value!r}.")
        sep = self.separator
        if sep and (len(sep) != 1 or not sep.isascii() or sep.isalnum() or sep in '"\r\n'):
            raise InputError(t"{SEP_OPTION} takes one symbol, 'tab' or 'space', not {sep!r}.")
        match self.layout:
            case None:
                pass
            case (int(n_skipped), int(n_header_rows)) if min(n_skipped, n_header_rows) >= 0:
                if self.header not in (None, n_header_rows > 0):
                    raise InputError(t"{LAYOUT_OPTION} and {_HEADER_OPTION} contradict each other.")
            case _:
                expected = "the numbers of lines to skip and of header rows, such as 3,1"
                raise InputError(t"{LAYOUT_OPTION} takes {expected}, and not {self.layout!r}.")
