"""A file's bytes as text."""

import codecs
import re

from tfhnn.exceptions import AmbiguityError, InputError

WESTERN = "cp1252"
# What else spreadsheets write. These are never taken on trust, only proposed.
RIVALS = ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "cp932", "cp949"]
RIVALS += ["gb18030", "big5hkscs", "euc_jis_2004", "koi8-r", "mac_roman"]
CLOSE = 0.55  # of the best rival's confidence. Western names seldom score less, and others more.
SAMPLE_BYTES = 1 << 20


def as_utf8(data: bytes, encoding: str | None = None) -> bytes:
    """Text as UTF-8 with no byte-order mark, its lines ending in a line feed alone.

    As in PYTHONIOENCODING, an encoding may end in an error handler, such as ":replace".
    """
    if encoding is None and not data.isascii():  # ASCII is UTF-8 as it stands
        encoding = _encoding(data)
    cure = "Save it as CSV in UTF-8, or name its encoding with --encoding (in Python, encoding=...)"
    try:
        if encoding:
            data = data.decode(*encoding.split(":", 1)).removeprefix("\ufeff").encode()
    except (LookupError, UnicodeError) as error:
        raise InputError(f"it is not text in the encoding {encoding}. {cure}") from error
    if b"\0" in data:
        raise InputError(f"it holds a zero byte, so it is not text. {cure}")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        data.decode()
    except UnicodeDecodeError as error:
        if b"\0" not in data:
            _check_western(data, error.start)
            return WESTERN
    return "utf-8"


def _check_western(data: bytes, stray: int) -> None:
    """Stop unless text that is no UTF-8, from the position `stray`, is plausibly Windows-1252."""
    import chardet

    start = data.rfind(b"\n", 0, stray) + 1
    lines = data[start : start + SAMPLE_BYTES].splitlines()
    sample = b"\n".join(line for line in lines if not line.isascii())[:20_000]
    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=[WESTERN, *RIVALS])
    western, best = sample.decode(WESTERN, "replace"), found[0]["encoding"] or WESTERN
    least = CLOSE * found[0]["confidence"]
    close = [f for f in found if f["encoding"] and f["confidence"] >= least]
    plausible = any(sample.decode(f["encoding"] or "", "replace") == western for f in close)
    row = data.count(b"\n", 0, stray) + 1
    rest = data.decode(errors="ignore")  # its letters beyond ASCII were valid UTF-8
    n_valid = len(rest.encode())
    if not rest.isascii() and 3 * (n_valid - len(rest)) >= len(data) - n_valid:
        cures = {"UTF-8 with each stray byte spelled out": {"encoding": "utf-8:backslashreplace"}}
        why = f"it is UTF-8 but for stray bytes, the first in row {row}. Correct them"
        raise AmbiguityError(why, cures | {"another encoding": {"encoding": best}})
    if not plausible:
        word = next(re.finditer(rb"[^\s,;]*[\x80-\xff][^\s,;]*", sample))[0][:30]
        fitting = [name for name in (best, WESTERN) if "\ufffd" not in data.decode(name, "replace")]
        cures = {repr(word.decode(name, "replace")): {"encoding": name} for name in fitting}
        why = f"it is not UTF-8 (row {row}). Save it as that, or name its encoding with --encoding"
        raise AmbiguityError(why, cures)
