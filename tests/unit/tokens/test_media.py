import base64
import io
import wave
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from transom.messages.content import Media, Message, Opaque, Result
from transom.tokens.dimensions import dimensions


def encoded(data):
    return base64.b64encode(data).decode()


def picture(size, format="PNG", mode="RGB", **options):
    file = io.BytesIO()
    Image.new(mode, size).save(file, format, **options)
    return file.getvalue()


def cost(counter, part):
    count = counter.message(Message("user", [part]))
    assert not count.exact
    return count.tokens - counter.message(Message("user", [])).tokens


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("PNG", {}),
        ("GIF", {}),
        ("JPEG", {}),
        ("JPEG", {"progressive": True, "icc_profile": b"x" * 200_000}),
        ("WEBP", {}),
        ("WEBP", {"lossless": True}),
        ("WEBP", {"mode": "RGBA"}),
    ],
)
def test_dimensions_are_read_from_the_header(format, options):
    data = picture((641, 479), format, **options)
    assert dimensions(encoded(data)) == (641, 479)
    assert dimensions(base64.encodebytes(data).decode()) == (641, 479)


def test_a_gif_may_be_wider_than_a_signed_short():
    assert dimensions(encoded(picture((40_000, 2), "GIF", "L"))) == (40_000, 2)


def test_a_webps_scaling_hint_is_not_part_of_its_width():
    data = bytearray(picture((640, 480), "WEBP"))
    data[27] |= 0x40
    assert dimensions(encoded(data)) == Image.open(io.BytesIO(data)).size == (640, 480)


def test_a_jpeg_is_searched_for_its_size_only_so_far():
    data, comment = picture((640, 480), "JPEG"), b"\xff\xfe\x00\x02"
    assert dimensions(encoded(data[:2] + comment * 900 + data[2:])) == (640, 480)
    assert dimensions(encoded(data[:2] + comment * 1_000 + data[2:])) is None


@pytest.mark.parametrize(
    ("model", "size", "detail", "tokens"),
    [
        ("gpt-4o", (640, 480), None, 425),
        ("gpt-4o", (1024, 1024), "high", 765),
        ("gpt-4o", (2048, 4096), None, 1_105),
        ("gpt-4o", (2048, 4096), "low", 85),
        ("gpt-4o-mini", (640, 480), None, 14_167),
        ("gpt-5", (640, 480), None, 350),
        ("o3", (640, 480), None, 375),
        ("gpt-5-mini", (640, 480), None, 362),
        ("gpt-4.1-mini", (640, 480), None, 488),
        ("gpt-5.5", (2048, 2048), "high", 3_002),
        ("gpt-5.5", (2048, 2048), "auto", 4_918),
        ("claude-haiku-4-5", (640, 480), None, 439),
        ("claude-haiku-4-5", (2048, 2048), None, 1_651),
        ("claude-opus-4-7", (2048, 2048), None, 5_028),
    ],
)
def test_an_image_is_priced_by_its_size(models, model, size, detail, tokens):
    image = Media("image", data=encoded(picture(size, mode="1")), detail=detail)
    assert cost(models.counter(model, "openai_chat"), image) == tokens


@pytest.mark.parametrize(
    "source",
    [{"url": "https://example.com/a.png"}, {"file_id": "f"}, {"data": "é?"}, {"data": "iVBORw0K"}],
)
def test_an_image_that_cannot_be_measured_costs_the_maximum(gpt4o, claude, source):
    assert cost(gpt4o, Media("image", **source)) == 1_445
    assert cost(claude, Media("image", **source)) == 1_651


def test_a_megabyte_of_image_is_priced_as_an_image_wherever_it_is(gpt4o):
    data = encoded(picture((640, 480)) + bytes(range(256)) * 4_096)
    assert 425 <= cost(gpt4o, Result("1", [Media("image", data=data)])) < 500
    assert 425 <= cost(gpt4o, Opaque("image_generation_call", {"result": data})) < 500
    assert 425 <= cost(gpt4o, Opaque("x", {"url": f"data:image/png;base64,{data}"})) < 500


OPENINGS = [b"\xff\xd8\xff", b"GIF89a", b"RIFF....WEBPVP8X", b"RIFF....WAVEfmt ", b"%PDF-/ObjStm"]


@given(st.sampled_from(OPENINGS), st.binary(), st.sampled_from(["image", "file", "audio"]))
def test_a_corrupt_file_gets_an_estimate(gpt4o, claude, opening, rest, kind):
    for counter in (gpt4o, claude):
        assert cost(counter, Media(kind, data=encoded(opening + rest))) > 0


def test_a_pdf_is_priced_by_its_pages_even_when_they_are_compressed(gpt4o):
    page = Image.new("1", (8, 8))
    plain = picture((8, 8), "PDF", "1", save_all=True, append_images=[page] * 2)
    packed = b"%PDF-1.5\n<</Type/ObjStm>>stream\n" + zlib.compress(b"<</Type/Page>>" * 3)
    for data in (plain, packed):
        assert cost(gpt4o, Media("file", data=encoded(data))) == 50 + 3 * (1_500 + 765)
    assert cost(gpt4o, Media("file", file_id="f")) == 50 + 10 * (1_500 + 765)


@pytest.mark.parametrize("ending", [b"", b"damage"])
def test_a_pdf_is_inflated_only_in_proportion_to_its_size(gpt4o, ending):
    stream = b"/ObjStm stream\n" + zlib.compress(bytes(2**20))[:-4] + ending
    last = b"/ObjStm stream\n" + zlib.compress(b"<</Type/Page>>" * 9)
    data = b"%PDF-1.5\n<</Type/Page>>" + stream * 3 + last
    assert cost(gpt4o, Media("file", data=encoded(data))) == 50 + 1 * (1_500 + 765)


def test_a_text_file_is_counted_as_its_text(gpt4o):
    assert cost(gpt4o, Media("file", "text/plain", encoded(b" word" * 300))) == 350


def test_sound_is_priced_by_its_length(gpt4o):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(32_000 * 10))
    assert cost(gpt4o, Media("audio", data=encoded(file.getvalue()))) == 50 + 321
    assert cost(gpt4o, Media("audio", data=encoded(bytes(20_000)))) == 50 + 320
