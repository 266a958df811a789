"""PDFs written out by hand, for what no drawing library makes."""


def stream(content, entries=""):
    return f"<< {entries} /Length {len(content)} >>\nstream\n{content}\nendstream"


def pdf(pages, *objects, catalog="", resources=""):
    """`pages` are the entries of each page. `objects` are numbered from 3."""
    first = 3 + len(objects)
    kids = " ".join(f"{first + index} 0 R" for index in range(len(pages)))
    inherited = f"/MediaBox [0 0 288 144] /Resources << {resources} >>"
    bodies = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] {inherited} >>",
        *objects,
        *(f"<< /Type /Page /Parent 2 0 R {page} >>" for page in pages),
    ]
    file, table = bytearray(b"%PDF-1.7\n"), "0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n".encode("latin-1")
    size = len(bodies) + 1
    end = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF\n"
    return bytes(file) + f"xref\n0 {size}\n{table}{end}".encode()


def writing(font, string, before=""):
    """A page that shows one string, given in hexadecimal."""
    content = stream(f"BT {before} /F 24 Tf 20 60 Td <{string}> Tj ET")
    return pdf(["/Contents 3 0 R"], content, resources=f"/Font << /F {font} >>")


def unembedded(text, name="Lost-Light", ordering="GB1", encoding="UniGB-UTF16-H", before=""):
    """A page in a Chinese, Japanese or Korean font that the file only names."""
    system = f"/CIDSystemInfo << /Registry (Adobe) /Ordering ({ordering}) /Supplement 2 >>"
    about = f"/FontDescriptor << /Type /FontDescriptor /FontName /{name} /Flags 6 >>"
    glyphs = f"<< /Type /Font /Subtype /CIDFontType0 /BaseFont /{name} {system} {about} >>"
    font = f"/Subtype /Type0 /BaseFont /{name} /Encoding /{encoding} /DescendantFonts [{glyphs}]"
    return writing(f"<< /Type /Font {font} >>", text.encode("utf-16-be").hex(), before)


def in_no_font(before=""):
    """A page whose one letter no machine can draw: a Latin font is asked for a Yi syllable."""
    letters = "/Encoding << /Differences [65 /uniA000] >>"
    return writing(
        f"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica {letters} >>", "41", before
    )
