"""A reader for each format. They run in the child process only, and each imports just its own library."""

import io
import json
import re
import unicodedata
from collections.abc import Sequence

from core.base.decoding import decode
from core.base.errors import WatchbillError
from core.content.parsers import office, tables
from core.content.parsers.formats import MAX_CHARACTERS, MAX_PIXELS, Format, LockedError
from core.content.parsers.html import from_html, main_text

_LONGEST_SIDE = 1568
_LARGEST_PNG_BYTES = 500_000


def read(content: bytes, found: Format, charset: str | None, password: str | None) -> bytes:
    match found:
        case "image":
            return _picture(content)
        case "pdf":
            text = _pdf(content, password)
        case "zip":
            text = office.from_zip(content)
        case "ole":
            text = office.from_ole(content, password)
        case "html" | "web page" | "table" | "text":
            text = _written(content, found, charset)
    if len(text) > MAX_CHARACTERS:
        raise WatchbillError(f"It holds more than {MAX_CHARACTERS:,} characters. Send the part that matters.")
    text = re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text)).strip("\n").rstrip()
    return text.encode(errors="replace")


def read_each(content: bytes, files: Sequence[tuple[int, Format, str | None]]) -> bytes:
    """Read files that stand one after another, given each one's size. Return their texts as JSON, null if one fails."""
    stream, texts = io.BytesIO(content), list[str | None]()
    for size, found, charset in files:
        try:
            texts.append(read(stream.read(size), found, charset, None).decode())
        except Exception:
            texts.append(None)
    return json.dumps(texts).encode()


def _written(content: bytes, found: Format, charset: str | None) -> str:
    """Read the formats that are plain text underneath. A guessed encoding is named above the text."""
    decoded = decode(content, charset)
    if decoded.is_binary:
        raise WatchbillError(
            "It is not a kind of file that I read. Send PDF, Word, Excel, PowerPoint, HTML, or text in UTF-8."
        )
    text = decoded.text
    if found == "html":
        text = from_html(text)
    elif found == "web page":
        text = main_text(text)
    elif found == "table":
        text = tables.from_csv(text)
    return f"[{decoded.note}]\n\n{text}" if decoded.note else text


def _pdf(content: bytes, password: str | None) -> str:
    import pypdfium2  # type: ignore[import-untyped]

    try:
        document = pypdfium2.PdfDocument(content, password)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise LockedError("It is protected by a password. Send a copy without one.") from None
        raise
    texts = []
    for page in document:
        # PDFium marks a hyphen at the end of a line with this code.
        texts.append(page.get_textpage().get_text_bounded().replace("\x02", "-").strip())
        page.close()
    if not any(texts):
        raise WatchbillError(
            "It holds no text, and may be a scan. Send its pages as pictures, or run OCR on it."
        )
    return "\n\n".join(
        f"## Page {number}\n\n{text or '[No text. It may be a scan.]'}"
        for number, text in enumerate(texts, 1)
    )


def _picture(content: bytes) -> bytes:
    from PIL import Image, ImageOps, UnidentifiedImageError

    Image.MAX_IMAGE_PIXELS = None
    try:
        opened = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF"))
    except UnidentifiedImageError:
        raise WatchbillError(
            "It is not a kind of picture that I read. Send PNG, JPEG, GIF or WebP."
        ) from None
    if opened.width * opened.height > MAX_PIXELS:
        raise WatchbillError(f"It has more than {MAX_PIXELS // 10**6} megapixels. Send a smaller copy.")
    opened.draft(None, (_LONGEST_SIDE, _LONGEST_SIDE))
    ImageOps.exif_transpose(opened, in_place=True)
    picture = opened if opened.mode in ("RGB", "RGBA") else opened.convert("RGBA")
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    # A fresh canvas drops the metadata, and keeps dark text on a transparent ground readable.
    canvas = Image.new("RGB", picture.size, "white")
    canvas.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    # PNG keeps the text of a screenshot sharp.
    canvas.save(saved := io.BytesIO(), "PNG")
    if saved.tell() > _LARGEST_PNG_BYTES:
        canvas.save(saved := io.BytesIO(), "JPEG", quality=85)
    return saved.getvalue()
