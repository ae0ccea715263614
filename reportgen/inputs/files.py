"""Reading a user's file, with a message for each way in which that fails."""

from pathlib import Path

from reportgen.errors import InputError, suggest

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def check_file(path: Path, limit: int) -> None:
    try:
        if not path.exists():
            siblings = sorted(other.name for other in path.parent.glob(f"*{path.suffix}"))
            raise InputError(
                f"There is no file {path}. {suggest(path.name, siblings) if siblings else ''}".strip()
            )
        if not path.is_file():
            raise InputError(f"{path} is not a regular file.")
        with path.open("rb"):
            size = path.stat().st_size
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if size > limit:
        raise InputError(f"{path.name} has {size:,} bytes; the limit is {limit // 2**20:,} MiB.")


def read_utf8(path: Path, encoding: str | None = None) -> bytes:
    """A text file's content as UTF-8, without a byte-order mark."""
    raw = path.read_bytes()
    encoding = encoding or _encoding_of(raw)
    try:
        text = raw.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(
            f"The encoding {encoding!r} is unknown. Use a name such as 'utf-8' or 'cp1251'."
        ) from None
    except UnicodeError:
        text = "\0"
    del raw
    if "\0" in text:
        raise InputError(
            f"{path.name} is not text in {encoding.replace('_', '-')}. Save it as UTF-8 or, for a table, "
            'name its encoding under [data], such as encoding = "cp1251".'
        )
    return text.encode(errors="replace")


def _encoding_of(raw: bytes) -> str:
    from charset_normalizer import from_bytes

    # Of the encodings that can decode it, Unicode wins: the library's own ranking favours cp1252 for "−".
    matches = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=10.0, preemptive_behaviour=False)
    able = [name for match in matches for name in match.could_be_from_charset]
    return min(able, key=_ENCODINGS.index, default="utf_8")
