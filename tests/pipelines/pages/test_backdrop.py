import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from support.pictures import encoded
from viscot.pipelines.pages.decoder import read_page

LEFT, RIGHT = (0, 0, 150, 60), (150, 0, 300, 60)


def lettering(*colours):
    """A number in each colour, side by side on nothing."""
    image = Image.new("RGBA", (300, 60))
    for index, colour in enumerate(colours):
        ImageDraw.Draw(image).text((20 + 150 * index, 10), "7316", colour, font_size=32)
    return image


def read(image, format="PNG", **options):
    return read_page(encoded(image, format, **options)).image.convert("L")


def contrast(image, box):
    return np.ptp(np.asarray(image.crop(box)))


@pytest.mark.parametrize(
    ("colour", "backdrop"),
    [("black", 255), ("navy", 255), ("red", 255), ("gray", 255), ("white", 0), ("yellow", 0)],
)
@pytest.mark.parametrize(
    ("mode", "format"),
    [("RGBA", "PNG"), ("LA", "PNG"), ("P", "PNG"), ("RGBA", "GIF"), ("RGBA", "TIFF")],
)
def test_the_backdrop_is_one_that_shows_the_text(colour, backdrop, mode, format):
    image = read(lettering(colour).convert(mode), format)
    assert image.getpixel((0, 0)) == backdrop and contrast(image, LEFT) > 120


def test_light_and_dark_text_both_show():
    image = read(lettering("white", "black"))
    assert contrast(image, LEFT) > 120 and contrast(image, RIGHT) > 120


def test_a_little_white_text_beside_a_large_dark_shape_shows():
    picture = Image.new("RGBA", (2000, 2000))
    picture.paste("black", (0, 200, 2000, 2000))
    picture.paste(lettering("white"))
    assert contrast(read(picture), LEFT) > 120


def test_dark_text_with_a_pale_fringe_stays_on_white():
    text = lettering("black")
    fringe = Image.new("RGBA", text.size, "white")
    fringe.putalpha(text.getchannel("A").filter(ImageFilter.MaxFilter(5)))
    assert read(Image.alpha_composite(fringe, text)).getpixel((0, 0)) == 255


def test_white_text_on_its_own_dark_panel_stays_on_white():
    picture = Image.new("RGBA", (400, 200))
    picture.paste("black", (30, 30, 370, 170))
    picture.alpha_composite(lettering("white"), (60, 60))
    assert read(picture).getpixel((0, 0)) == 255


def test_deep_grey_with_a_clear_value_gets_a_backdrop_too():
    white = np.asarray(lettering("white").getchannel("A")) > 127
    image = read(Image.fromarray(white * np.uint16(65535)), transparency=0)
    assert contrast(image, LEFT) == 255
