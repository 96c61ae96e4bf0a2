import io
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imagecodecs import jpeg2k_encode
from PIL import ImageOps, PngImagePlugin

from cuefusion import FusionClassifier, Masked, Views, load
from cuefusion.errors import DataError
from cuefusion.samples.image import Image
from cuefusion_builtin.inputs.decoding import measure_extents, read_image
from cuefusion_builtin.inputs.ranges import settled_ranges
from tests.synthetic import striped_images

PICTURE = np.random.default_rng(0).integers(0, 256, (12, 20, 3), dtype=np.uint8)
SMOOTH = cv2.resize(PICTURE, (200, 120), interpolation=cv2.INTER_CUBIC)
ORIENTATION = 0x0112


def settle_ranges(samples):
    return settled_ranges(measure_extents(samples))


def saved(folder, name, picture, **options):
    (picture if isinstance(picture, PIL.Image.Image) else PIL.Image.fromarray(picture)).save(folder / name, **options)
    return folder / name


def saved_deep(folder, name, values):
    (folder / name).write_bytes(cv2.imencode(name[-4:], values[..., ::-1] if values.ndim == 3 else values)[1])
    return folder / name


def loaded(path):
    with PIL.Image.open(path) as picture:
        picture.load()
        return picture


def differences(first, second):
    return abs(first.astype(float) - second)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.bmp", "a.webp", "a.gif", "a.ppm", "é a.JPG"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_path_a_pil_image_and_an_array_give_the_same_pixels(tmp_path, name, mode):
    path = saved(tmp_path, name, PIL.Image.fromarray(PICTURE).convert(mode))
    expected = np.asarray(loaded(path).convert("RGB"))
    with PIL.Image.open(path) as lazy:
        for sample in (path, str(path), lazy, loaded(path), expected):
            np.testing.assert_array_equal(read_image(sample).rgb8, expected)


@pytest.mark.parametrize(
    "converted",
    [PICTURE / 255, np.float32(PICTURE / 255), PICTURE * np.uint16(257), PICTURE.astype(int), PICTURE.tolist()],
)
def test_a_change_of_type_changes_nothing(converted):
    pixels = read_image(converted).pixels
    assert pixels.dtype == np.uint8
    np.testing.assert_array_equal(pixels, PICTURE)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, name, orientation):
    exif = PIL.Image.Exif()
    exif[ORIENTATION] = orientation
    path = saved(tmp_path, name, PICTURE, exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(loaded(path)))
    assert upright.shape[:2] == ((20, 12) if orientation > 4 else (12, 20))
    for sample in (path, loaded(path)):
        np.testing.assert_array_equal(read_image(sample).pixels, upright)
        assert read_image(sample, max_side=4).original_shape == upright.shape[:2]


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_exif_orientation_is_applied_to_16_bits(tmp_path, name):
    exif = PIL.Image.Exif()
    exif[ORIENTATION] = 6
    path = saved(tmp_path, name, PICTURE[..., 0] * np.uint16(257), exif=exif)
    np.testing.assert_array_equal(read_image(path).pixels, np.rot90(PICTURE[..., 0], -1))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "deep.png", "a.tif", "a.webp"])
@pytest.mark.parametrize(
    "stated", ['<rdf:Description tiff:Orientation="6"/>', "<tiff:Orientation>6</tiff:Orientation>"]
)
def test_an_orientation_in_xmp_alone_is_applied(tmp_path, name, stated):
    picture, text = PICTURE[..., 0] * np.uint16(257) if "deep" in name else PICTURE, PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", stated)
    stored = read_image(saved(tmp_path, name, picture)).pixels
    path = saved(tmp_path, name, picture, xmp=stated.encode(), pnginfo=text, tiffinfo={700: stated.encode()})
    for sample in (path, loaded(path)):
        np.testing.assert_array_equal(read_image(sample).pixels, np.rot90(stored, -1))
    assert read_image(path, 2).original_shape == (20, 12)


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("container", ["jp2", "j2k"])
def test_deep_colour_in_jpeg_2000_keeps_its_white(tmp_path, bits, container):
    values = np.uint16(np.dstack([PICTURE[..., 0] / 255, np.ones((12, 20)), np.zeros((12, 20))]) * (2**bits - 1))
    (tmp_path / "a").write_bytes(jpeg2k_encode(values, codecformat=container, bitspersample=bits, reversible=True))
    np.testing.assert_allclose(read_image(tmp_path / "a").rgb, values / (2**bits - 1), atol=1e-6)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.tif"])
def test_several_frames_are_refused_unless_one_is_chosen(tmp_path, name):
    frames = [PIL.Image.new("L", (8, 8), level) for level in (0, 100, 200)]
    path = saved(tmp_path, name, frames[0], save_all=True, append_images=frames[1:], lossless=True)
    with PIL.Image.open(path) as picture:
        for sample in (path, picture):
            with pytest.raises(DataError, match=r"of 3 (frames|pages)"):
                read_image(sample)
        picture.seek(1)
        assert (read_image(picture).rgb8 == 100).all()
    assert (read_image(path, format_1=True).rgb8 == 0).all()


def test_the_eight_exif_files_get_the_same_prediction(data):
    paths = sorted((data / "formats/exif").glob("*.jpg"))
    upright = read_image(paths[0], 96).within(96).pixels
    rng = np.random.default_rng(0)
    turns = [np.rot90(picture, turn) for picture in (upright, upright[:, ::-1]) for turn in range(4)]
    noisy = [np.clip(turn + rng.normal(0, 3, turn.shape), 0, 255).astype(np.uint8) for turn in turns * 3]
    model = FusionClassifier({"pixels": "pixels"}).fit(noisy, list(range(8)) * 3)
    assert model.predict(turns).tolist() == list(range(8))
    assert model.predict(paths).tolist() == [0] * 8
    assert model.predict([loaded(path) for path in paths]).tolist() == [0] * 8


def test_pngsuite_agrees_with_a_second_decoder(data, capfd):
    """Each file is checked against whichever of Pillow and OpenCV did not decode it, and against both if opaque."""
    paths = sorted((data / "formats/pngsuite").glob("*.png"))
    ours = [read_image(path).rgb for path in paths]
    assert len(paths) > 160
    assert capfd.readouterr().err == ""
    for path, rgb in zip(paths, ours, strict=True):
        picture = loaded(path)
        values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        values = np.atleast_3d(values / np.iinfo(values.dtype).max)
        alpha = values[..., 3:] if values.shape[2] == 4 else 1
        if "transparency" in picture.info and values.shape[2] == 1:  # OpenCV drops the colour key of grey files.
            alpha = values != values[0, 0]
        assert differences(rgb, values[..., :3][..., ::-1] * alpha + 1 - alpha).max() < 0.003, path.name
        if not picture.has_transparency_data:
            deep = picture.mode == "I;16"
            expected = np.atleast_3d(picture) / 65535 if deep else np.asarray(picture.convert("RGB")) / 255
            assert differences(rgb, expected).max() < 0.004, path.name


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_cmyk_keeps_its_colours(tmp_path, name):
    path = saved(tmp_path, name, PIL.Image.new("RGB", (8, 8), (200, 100, 50)).convert("CMYK"))
    for sample in (path, loaded(path)):
        assert differences(read_image(sample).pixels, [200, 100, 50]).max() <= 2


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
def test_transparent_pixels_are_white_whatever_lies_under_them(tmp_path, name):
    rgba = np.array([[[10, 20, 30, 0], [0, 100, 200, 255], [0, 0, 0, 102]]], dtype=np.uint8)
    for sample in (saved(tmp_path, name, rgba, lossless=True), PIL.Image.fromarray(rgba), rgba, rgba / 255):
        assert read_image(sample).pixels.tolist() == [[[255, 255, 255], [0, 100, 200], [153, 153, 153]]]


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("white", [1023, 4095, 65535])
@pytest.mark.parametrize("shape", [(6, 9), (6, 9, 3)])
def test_deep_files_fill_the_range(tmp_path, name, white, shape):
    values = np.random.default_rng(0).integers(0, white * 0.9, shape).astype(np.uint16)
    path = saved_deep(tmp_path, name, values)
    ranges = settle_ranges([path, values // 50])
    assert ranges == {"integer": (0, white)}
    with PIL.Image.open(path) as lazy:
        for sample in (path, lazy, values):
            np.testing.assert_allclose(read_image(sample, ranges=ranges).pixels, values / white, atol=1e-6)


@pytest.mark.parametrize("shape", [(6, 9), (6, 9, 3)])
def test_float_tiff(tmp_path, shape):
    values = np.random.default_rng(0).random(shape, dtype=np.float32)
    path = tmp_path / "a.tif"
    cv2.imwrite(path, values[..., ::-1] if len(shape) == 3 else values, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    np.testing.assert_array_equal(read_image(path).pixels, values)


@pytest.mark.parametrize("white", [15, 1023])
def test_a_pgm_file_states_its_own_white(tmp_path, white):
    values = np.array([0, white // 3, white], ">u2" if white > 255 else "u1")
    (tmp_path / "a.pgm").write_bytes(b"P5 3 1 %d\n" % white + values.tobytes())
    assert settle_ranges([tmp_path / "a.pgm"]) == {}
    assert read_image(tmp_path / "a.pgm").pixels.tolist() == [[0, 85, 255]]


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(0.1, 0.8, (0, 1)), (-0.01, 1.01, (0, 1)), (3, 200, (0, 255)), (0, 16, (0, 16)), (-1, 1, (-1, 1)), (0, 0, (0, 1))],
)
def test_the_range_of_float_images(low, high, expected):
    assert settle_ranges([np.full((2, 2), float(low)), np.full((2, 2), float(high))])["float"] == expected


@pytest.mark.parametrize(("stray", "count"), [(255, 1), (255, 4), (-9999, 1)])
def test_a_few_images_do_not_set_the_range_for_all(stray, count):
    images = list(np.random.default_rng(0).random((8, 4, 4)))
    for image in images[-count:]:
        image[0, 0] = stray
    with pytest.raises(
        DataError, match=rf"flattened by (those of .*row 8 \(.*{stray}|pixels of {stray} in .*row 8).*--value-range"
    ):
        settle_ranges([None, *images])


def test_a_nearly_square_jpeg_keeps_its_turned_shape(tmp_path):
    exif = PIL.Image.Exif()
    exif[ORIENTATION] = 6
    path = saved(tmp_path, "a.jpg", cv2.resize(PICTURE, (1032, 1030)), exif=exif)
    assert read_image(Masked(path, np.ones((1032, 1030), bool)), 64).original_shape == (1032, 1030)


def test_the_range_is_settled_once_and_travels_with_the_model(tmp_path):
    rng = np.random.default_rng(0)
    labels = np.array(["dark", "bright"] * 10)
    images = [rng.integers(0, 200 if label == "dark" else 4000, (16, 16)).astype(np.uint16) for label in labels]
    FusionClassifier({"color": "color-histogram"}).fit(images, labels).save(tmp_path / "model")
    (kind,) = load(tmp_path / "model").model_.kinds.values()
    np.testing.assert_allclose(kind.decode(images[0], None).pixels, images[0] / 4095, atol=1e-6)


def test_values_far_outside_the_range_are_refused_unless_it_is_given():
    images, labels = striped_images(per_class=3)
    model = FusionClassifier({"color": "color-histogram"}).fit(images, labels)
    floats = [image.astype(float) for image in images]
    with pytest.raises(DataError, match=r"black and white are 0 and 1.*value_range"):
        model.predict(floats)
    stated = Views({"X": floats}, value_range=(0, 255))
    np.testing.assert_array_equal(model.predict_proba(stated[::2]), model.predict_proba(images[::2]))


def test_a_range_given_in_training_is_kept():
    images, labels = striped_images(per_class=3)
    views = Views({"color": [image * np.uint16(2) for image in images]}, value_range=(0, 510))
    (kind,) = FusionClassifier({"color": "color-histogram"}).fit(views, labels).model_.kinds.values()
    np.testing.assert_array_equal(kind.decode(views["color"][0], None).pixels, images[0])


@given(st.integers(1, 10_000), st.integers(1, 600))
def test_reduction_is_the_most_that_leaves_twice_the_size(side, max_side):
    fitting = [2**power for power in range(15) if -(-side // 2**power) >= 2 * max_side]
    assert Image.reduction(side, max_side) == max(fitting, default=1)


def test_a_large_jpeg_is_decoded_small_and_still_matches_its_array(tmp_path):
    path = saved(tmp_path, "a.jpg", cv2.resize(SMOOTH, (1003, 601)), quality=95)
    mask = np.indices((601, 1003))[1] < 500
    image, full = (read_image(Masked(sample, mask), max_side=64) for sample in (path, np.asarray(loaded(path))))
    assert (image.shape, image.original_shape) == ((151, 251), (601, 1003))
    assert differences(image.within(64).pixels, full.within(64).pixels).mean() < 0.5
    np.testing.assert_array_equal(image.within(64).mask, full.within(64).mask)


@pytest.mark.parametrize("marked", [True, 1, 255, 0.9, np.uint16(40000)])
def test_masks_of_any_type(marked):
    inside = np.indices((12, 20))[1] < 5
    np.testing.assert_array_equal(read_image(Masked(PICTURE, inside * marked)).mask, inside)


def test_every_numbered_region_of_a_mask_counts():
    assert read_image(Masked(PICTURE[:1, :4], np.array([[0, 1, 2, 7]]))).mask.tolist() == [[False, True, True, True]]


def test_odd_images_get_finite_probabilities():
    images, labels = striped_images(per_class=4)
    odd = [PICTURE[:1, :1], PICTURE[:1], np.zeros((9, 9), np.uint8), SMOOTH, Masked(PICTURE, np.zeros((12, 20)))]
    model = FusionClassifier().fit(images + odd, [*labels, *labels[:5]])
    together = model.predict_proba(odd)
    assert np.isfinite(together).all()
    np.testing.assert_allclose(np.vstack([model.predict_proba([image]) for image in odd]), together, atol=1e-4)


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        (np.zeros((3, 16, 16)), "bands first"),
        (np.zeros((0, 4)), "shape"),
        (np.array([[0.5, np.nan]]), "NaN"),
        ({"not": "an image"}, "array of numbers"),
        ("absent.png", "No such file"),
        (Masked(PICTURE, np.ones((3, 3))), r"mask has shape \(3, 3\)"),
        (Masked(PICTURE, "absent.png"), "its mask: No such file"),
    ],
)
def test_what_is_no_image_is_refused_with_its_cause(sample, cause):
    with pytest.raises(DataError, match=cause):
        read_image(sample)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.bmp", "a.webp", "a.gif", "a.ppm"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.95])
@pytest.mark.filterwarnings("ignore:Truncated File Read", "ignore:Corrupt EXIF")
def test_truncated_files_are_refused(tmp_path, name, kept):
    content = saved(tmp_path, name, SMOOTH).read_bytes()
    (tmp_path / name).write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(DataError):
        read_image(tmp_path / name)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "GIF"])
@given(st.integers(0, 200), st.integers(0, 255))
def test_a_damaged_header_gives_an_image_or_a_refusal(tmp_path_factory, kind, position, value):
    file, path = io.BytesIO(), tmp_path_factory.getbasetemp() / "damaged"
    PIL.Image.fromarray(PICTURE).save(file, kind)
    file.getbuffer()[position] = value
    path.write_bytes(file.getvalue())
    try:
        pixels = read_image(path).pixels
    except DataError:
        return
    assert pixels.dtype == np.uint8
    assert pixels.shape[2:] in ((), (3,))


@pytest.mark.parametrize("side", [13_300, 60_000])
def test_the_pixel_limit_is_checked_before_decoding(tmp_path, side):
    jpeg = bytearray(saved(tmp_path, "a.jpg", PICTURE).read_bytes())
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, side, side)
    png = bytearray(saved(tmp_path, "a.png", PICTURE).read_bytes())
    struct.pack_into(">II", png, 16, side, side)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    for content in (jpeg, png):
        (tmp_path / "huge").write_bytes(content)
        with pytest.raises(DataError, match="limit of 175,000,000 pixels"):
            read_image(tmp_path / "huge")
