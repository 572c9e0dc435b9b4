"""Dense matrices from text tables, Matrix Market files and NumPy's files. None of them can run code."""

import io
import re
import warnings
import zipfile
from pathlib import Path

import numpy as np

from tarsus.errors import TarsusError, suggest
from tarsus.formats.files import MEGABYTE, decoded, read_bytes
from tarsus.model import Array

MAX_SIZE = 30 * MEGABYTE
MAX_ROWS = 2000

_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][-+]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_COMMENT = re.compile(r"\s*(?:[%!*]|#(?![A-Z]))")  # but not a spreadsheet's error, such as #REF!
_CELL = re.compile(r'\s*(?:"([^"]*)"\s*|([^,]*))(?:,|$)')

Line = tuple[int, list[str]]  # its number and its cells


def is_numpy_file(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".npz")


def read_matrix(path: Path, name: str, max_size: int | None = None) -> Array:
    """Of several arrays in an .npz file, that called `name`."""
    data = read_bytes(path, max_size or MAX_SIZE)
    if is_numpy_file(path):
        return _from_numpy(data, name, str(path))
    text = decoded(data)
    if text.lstrip().lower().startswith("%%matrixmarket"):
        return _from_matrix_market(text.lstrip(), str(path))
    return _from_table(text, str(path))


def read_npy(data: bytes) -> np.ndarray:
    """Raises what NumPy does. Items without a size let a tiny file claim any shape."""
    values: np.ndarray = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    if max((values.size, *values.shape)) > len(data):
        raise ValueError("its shape does not fit its size")
    return values


def _from_numpy(data: bytes, name: str, path: str) -> Array:
    try:
        if zipfile.is_zipfile(io.BytesIO(data)):
            data = _member(zipfile.ZipFile(io.BytesIO(data)), name, path)
        values = read_npy(data)
    except TarsusError:
        raise
    except Exception as error:  # NumPy and zipfile raise many types
        raise TarsusError(
            f"This is no array of numbers ({error}). Save it with numpy.savez.", path
        ) from error
    if values.dtype.kind not in "fiu":
        raise TarsusError(f"This array holds {values.dtype}. Give real numbers.", path)
    return np.ascontiguousarray(values, dtype=float)


def _member(archive: zipfile.ZipFile, name: str, path: str) -> bytes:
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    member = next(iter(members.values())) if len(members) == 1 else members.get(name)
    if member is None:
        advice = "Save the matrix as a dense array." if "indptr" in members else suggest(name, members)
        raise TarsusError(f'There is no array "{name}" in this file. {advice}', path)
    if member.file_size > MAX_SIZE:
        raise TarsusError(f'The array "{name}" is too large. Give a smaller one.', path)
    return archive.read(member)


def _from_matrix_market(text: str, path: str) -> Array:
    from scipy.io import mminfo, mmread

    data = re.sub(r"(?<=\d)[dD](?=[-+]?\d)", "e", text.rstrip() + "\n").encode()
    if stray := re.search(r"(?m)^(?![ \t]*%).*?([^-+.0-9eEdD\s])", text):
        line = text.count("\n", 0, stray.start()) + 1
        message = f'"{stray[1]}" is no part of a number. Give plain ones, with decimal points.'
        raise TarsusError(message, f"{path}:{line}")
    try:
        rows, columns, entries, layout, field, symmetry = mminfo(io.BytesIO(data))
        if max(rows, columns) > MAX_ROWS or entries > rows * columns or field not in ("real", "integer"):
            raise ValueError(f"it is {field} and {rows} × {columns}, not real with at most {MAX_ROWS} rows")
        _refuse_misfit(data, rows, columns, layout, symmetry)
        with warnings.catch_warnings(action="ignore"):
            matrix = mmread(io.BytesIO(data))
    except (ValueError, OverflowError, RuntimeError) as error:
        raise TarsusError(f"Cannot use this Matrix Market file ({error}). Export it again.", path) from error
    return np.ascontiguousarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, dtype=float)


def _refuse_misfit(data: bytes, rows: int, columns: int, layout: str, symmetry: str) -> None:
    """SciPy's reader crashes on these, or writes past the matrix."""
    if min(rows, columns) < 1 or (symmetry != "general" and rows != columns):
        raise ValueError(f"a {symmetry} matrix cannot be {rows} × {columns}")
    if layout == "array" and symmetry != "general":
        count = len(re.sub(rb"%.*", b"", data).split()) - 2
        if count != (expected := rows * (rows + (-1 if symmetry == "skew-symmetric" else 1)) // 2):
            raise ValueError(f"it has {count} numbers, and its triangle {expected}")


def _from_table(text: str, path: str) -> Array:
    """Lines of text above the numbers are skipped, as are labels of rows and columns."""
    lines = _lines_of_numbers(text.replace("−", "-"))
    if not lines:
        raise TarsusError("There are no rows of numbers in this file. Give one line per matrix row.", path)
    width = len(lines[-1][1])
    for line, cells in lines:
        if wrong := [cell for cell in cells if not _NUMBER.fullmatch(cell)]:
            fault = f'"{wrong[0][:40]}" is not a plain number' if wrong[0] else "A cell is empty"
            raise TarsusError(f"{fault}. Give a number in every cell.", f"{path}:{line}")
        if len(cells) != width:
            cure = "Give whole rows. With decimal commas, separate the cells with semicolons."
            raise TarsusError(f"This row has {len(cells)} cells, the last {width}. {cure}", f"{path}:{line}")
    joined = " ".join(" ".join(cells) for _, cells in lines)
    if "," in joined and ("." in joined or all(_THOUSANDS.fullmatch(c) for c in joined.split() if "," in c)):
        message = (
            "The commas may mark decimals or thousands. Use one decimal mark, and no thousands separators."
        )
        raise TarsusError(message, path)
    values = np.array(joined.translate(str.maketrans(",dD", ".ee")).split(), dtype=float)
    return values.reshape(len(lines), width)


def _lines_of_numbers(text: str) -> list[Line]:
    rows = [(line, row) for line, row in enumerate(text.split("\n"), 1) if re.search(r"\d", row)]
    rows = [(line, row) for line, row in rows if not _COMMENT.match(row)]
    separator = _separator(rows[len(rows) // 2][1]) if rows else " "
    lines = [(line, _cells(row, separator)) for line, row in rows]
    width = len(lines[len(lines) // 2][1]) if lines else 0
    first = next((i for i, (_, cells) in enumerate(lines) if _count_numbers(cells) > width / 2), len(lines))
    return _without_indices(_without_labels(lines[first:]))


def _separator(row: str) -> str:
    """Numbers with decimal commas may have spaces between them, but then no comma is next to a space."""
    row = re.sub(r'"[^"]*"', "0", row).strip()
    commas_part_cells = "," in row and (" " not in row or ", " in row or " ," in row)
    return next((mark for mark in "\t;|" if mark in row), "," if commas_part_cells else " ")


def _cells(row: str, separator: str) -> list[str]:
    if separator == "," and '"' in row:
        cells = [quoted or bare for quoted, bare in _CELL.findall(row)]
    else:
        cells = row.split(None if separator == " " else separator)
    cells = [cell.strip().strip('"') for cell in cells]
    filled = [index for index, cell in enumerate(cells) if cell]
    return cells[filled[0] : filled[-1] + 1]


def _count_numbers(cells: list[str]) -> int:
    return sum(_NUMBER.fullmatch(cell) is not None for cell in cells)


def _without_labels(lines: list[Line]) -> list[Line]:
    if any(_NUMBER.fullmatch(cells[0]) for _, cells in lines):
        return lines
    return [(line, cells[1:]) for line, cells in lines]


def _without_indices(lines: list[Line]) -> list[Line]:
    """Data frames number their columns and their rows."""

    def counts(cells: list[str]) -> bool:
        return len(cells) > 2 and any(cells == [str(n + i) for i in range(len(cells))] for n in (0, 1))

    if lines and counts(lines[0][1]):
        lines = lines[1:]
    if counts([cells[0] for _, cells in lines if cells]):
        lines = [(line, cells[1:]) for line, cells in lines]
    return lines
