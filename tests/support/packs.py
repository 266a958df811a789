"""A PDF of several pages and sizes, of which one holds the answer."""

from support.pdfs import pdf, stream

QUESTION, ANSWER = "What is the locker code?", "6048"
TEXTS = ("Welcome to the harbour hotel", "Breakfast is served until ten", "Locker code: 6048")
SIZES = ((800, 400), (800, 600), (800, 800))  # in pixels


def pack(texts=TEXTS):
    """Each page is taller than the one before, up to the third."""
    contents = [stream(f"BT /F 14 Tf 20 60 Td ({text}) Tj ET") for text in texts]
    pages = [
        f"/Contents {3 + index} 0 R /MediaBox [0 0 288 {144 + 72 * min(index, 2)}]"
        for index in range(len(texts))
    ]
    font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    return pdf(pages, *contents, resources=font)


def concierge(call):
    """Knows the locker code, and the hour of breakfast."""
    if "yes or no" in call.text:
        return "Yes"
    if "bounding box" in call.text:
        return "[0.050, 0.700, 0.500, 0.850]"
    return "ten" if "When is breakfast" in call.text else ANSWER
