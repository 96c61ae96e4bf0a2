import numpy as np
import PIL.Image
import pytest
import tifffile
from PIL import ImageOps

from cuefusion.errors import DataError
from cuefusion_builtin.inputs.decoding import measure_extents, read_image, read_raster
from cuefusion_builtin.inputs.ranges import settled_ranges

RGB = np.random.default_rng(0).integers(0, 256, (16, 24, 3), dtype=np.uint8)
GREY, DEEP = RGB[..., 0], RGB * np.uint16(257)
BANDS = np.random.default_rng(1).integers(0, 9000, (5, 16, 24), dtype=np.uint16)
LAST = np.moveaxis(BANDS, 0, 2)
PALETTE = np.random.default_rng(2).integers(0, 256, (3, 2**16), dtype=np.uint16) * np.uint16(257)
LOOKED_UP = PALETTE.T[GREY] // 257
INKS = np.dstack([255 - RGB, np.zeros_like(GREY)])


@pytest.fixture
def written(tmp_path):
    """A file with a page or a series for each pair of values and options."""

    def write(*parts, **of_file):
        with tifffile.TiffWriter(tmp_path / "a.tif", **of_file) as file:
            for values, options in parts:
                file.write(values, **options)
        return tmp_path / "a.tif"

    return write


@pytest.mark.parametrize(
    ("values", "options", "shown"),
    [
        *((DEEP, {"compression": name, "predictor": True}, RGB) for name in ("lzw", "zlib", "zstd")),
        (RGB, {"compression": "packbits", "tile": (16, 16)}, RGB),
        (np.float32(RGB / 255), {"photometric": "rgb", "compression": "lzw", "predictor": True}, RGB),
        (np.moveaxis(DEEP, 2, 0), {"photometric": "rgb", "planarconfig": "separate"}, RGB),
        (np.moveaxis(DEEP, 2, 0), {"photometric": "rgb", "planarconfig": "separate", "compression": "lzw"}, RGB),
        (DEEP, {"compression": "lzw", "tile": (16, 16)}, RGB),
        (GREY[None], {}, GREY),
        (GREY[..., None], {}, GREY),
        (255 - GREY, {"photometric": "miniswhite"}, GREY),
        (65535 - DEEP[..., 0], {"photometric": "miniswhite"}, GREY),
        (np.float32(1 - GREY / 255), {"photometric": "miniswhite"}, GREY),
        (GREY > 99, {"photometric": "minisblack"}, (GREY > 99) * 255),
        (GREY > 99, {"photometric": "miniswhite"}, (GREY <= 99) * 255),
        (GREY, {"colormap": PALETTE[:, :256]}, LOOKED_UP),
        (np.uint16(GREY), {"photometric": "palette", "colormap": PALETTE}, LOOKED_UP),
        (INKS, {"photometric": "separated"}, RGB),
        (INKS * np.uint16(257), {"photometric": "separated"}, RGB),
        (np.moveaxis(INKS, 2, 0), {"photometric": "separated", "planarconfig": "separate"}, RGB),
    ],
)
@pytest.mark.parametrize("of_file", [{}, {"byteorder": ">"}, {"bigtiff": True}, {"byteorder": ">", "bigtiff": True}])
def test_each_layout_shows_its_picture(written, values, options, shown, of_file):
    is_for_pillow = values.dtype == bool or (
        values.itemsize == 1 and (values.size == INKS.size or "colormap" in options)
    )
    if is_for_pillow and len(of_file) == 2:
        pytest.importorskip("PIL", "13.1", reason="older ones cannot open a big-endian BigTIFF")
    np.testing.assert_array_equal(read_image(written((values, options), **of_file)).pixels, shown)


@pytest.mark.parametrize("compression", [None, "lzw", "jpeg"])
def test_ycbcr_becomes_rgb(written, compression):
    orange = np.full((16, 16, 3), (124, 86, 182), np.uint8)
    path = written((orange, {"photometric": "ycbcr", "subsampling": (1, 1), "compression": compression}))
    np.testing.assert_allclose(read_image(path).pixels[8, 8], (200, 100, 50), atol=2)


def test_a_fax(tmp_path):
    PIL.Image.fromarray(GREY > 99).save(tmp_path / "a.tif", compression="group4")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, (GREY > 99) * 255)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.float16])
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_negative_values_are_the_darkest(written, dtype, compression):
    path = written((np.array([[-100, -50, 0, 100]], dtype), {"compression": compression}))
    assert read_image(path, ranges=settled_ranges(measure_extents([path]))).pixels.tolist() == [[0, 0.25, 0.5, 1]]


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257), np.float32(1 / 255)])
@pytest.mark.parametrize(("extra", "stored"), [("assocalpha", 40), ("unassalpha", 100)])
@pytest.mark.parametrize("colors", [1, 3])
def test_alpha_is_laid_over_white(written, scale, extra, stored, colors):
    values = np.uint8([[[stored] * colors + [102], [0] * (colors + 1), [7] * colors + [255]]]) * scale
    path = written((values, {"photometric": "rgb" if colors == 3 else "minisblack", "extrasamples": [extra]}))
    assert read_image(path).rgb8[0, :, 0].tolist() == [40 + 153, 255, 7]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_bands_are_turned_upright(written, orientation):
    picture = PIL.Image.fromarray(BANDS[4])
    picture.getexif()[274] = orientation
    path = written((BANDS, {"planarconfig": "separate", "extratags": [(274, "H", 1, orientation)]}))
    np.testing.assert_array_equal(read_raster(path).values[..., 4], ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("count", [2, 3, 4, 5])
@pytest.mark.parametrize(
    ("values", "options", "of_file"),
    [
        (BANDS, {"metadata": {"axes": "CYX"}}, {"imagej": True}),
        (BANDS, {"metadata": {"axes": "CYX"}, "truncate": True}, {"imagej": True}),
        (BANDS, {"metadata": {"axes": "CYX"}, "compression": "lzw"}, {"ome": True}),
        (BANDS, {"metadata": {"axes": "CYX"}}, {}),
        (BANDS, {"planarconfig": "separate"}, {}),
        (BANDS, {"planarconfig": "separate", "compression": "lzw", "tile": (16, 16)}, {}),
        (LAST, {"planarconfig": "contig", "compression": "lzw", "predictor": True}, {}),
        (LAST, {"planarconfig": "contig", "metadata": None}, {}),
    ],
)
def test_every_band_is_read(written, count, values, options, of_file):
    values = values[:count] if values is BANDS else values[..., :count]
    raster = read_raster(written((values, {"photometric": "minisblack", **options}), **of_file))
    assert raster.channels == "bands"
    np.testing.assert_array_equal(raster.values, LAST[..., :count])


@pytest.mark.parametrize("metadata", [{}, None])
@pytest.mark.parametrize(("values", "options", "shown"), [(RGB, {}, RGB), (INKS, {"photometric": "separated"}, RGB)])
def test_thumbnails_and_pyramids_give_the_full_picture(written, metadata, values, options, shown):
    def part(step, **more):
        return values[::step, ::step], {"metadata": metadata, **options, **more}

    for parts in (
        [part(5, subfiletype=1), part(1)],
        [part(5), part(1)],
        [part(1), part(2), part(4)],
        [part(1, subifds=1), part(2, subfiletype=1)],
        [part(5, subfiletype=1, subifds=1), part(1)],
        [part(1), (GREY > 99, {"subfiletype": 4, "photometric": "mask", "metadata": metadata})],
    ):
        np.testing.assert_array_equal(read_image(written(*parts)).pixels, shown)


@pytest.mark.parametrize(
    ("parts", "of_file", "count"),
    [
        ([(BANDS, {})], {}, 5),
        ([(BANDS, {"metadata": {"axes": "ZYX"}})], {"imagej": True}, 5),
        ([(BANDS[:4].reshape(2, 2, 16, 24), {"metadata": {"axes": "TCYX"}})], {"ome": True}, 2),
        ([(RGB, {}), (RGB, {})], {}, 2),
        ([(RGB, {"metadata": None}), (GREY[:, :9], {"metadata": None})], {}, 2),
    ],
)
def test_a_stack_is_refused(written, parts, of_file, count):
    with pytest.raises(DataError, match=f"stack of {count} pages"):
        read_raster(written(*parts, **of_file))


def test_one_file_of_an_ome_set_is_read_alone(written):
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1"><UUID FileName="{name}.tif">urn:uuid:{name}</UUID></TiffData>'
        for c, name in enumerate("ab")
    )
    description = (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:a">'
        '<Image ID="Image:0"><Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="24" SizeY="16" SizeC="2" SizeZ="1" '
        f'SizeT="1">{planes}</Pixels></Image></OME>'
    )
    path = written((GREY, {"description": description, "metadata": None}), (GREY[::2, ::2], {"metadata": None}))
    np.testing.assert_array_equal(read_image(path).pixels, GREY)


def test_models_of_format_1_read_what_they_were_trained_on(written):
    channels = written((np.moveaxis(RGB, 2, 0), {"metadata": {"axes": "CYX"}}), imagej=True)
    np.testing.assert_array_equal(read_image(channels, format_1=True).pixels, GREY)
    padded = written((np.dstack([RGB, GREY]), {"photometric": "rgb", "extrasamples": ["unspecified"]}))
    np.testing.assert_array_equal(read_image(padded, format_1=True).pixels, RGB)


def test_truncated_channels_are_refused(written):
    path = written((BANDS, {"metadata": {"axes": "CYX"}, "compression": "lzw"}))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(DataError, match="truncated"):
        read_raster(path)


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}])
def test_bands_last_as_tifffile_saves_them_by_default(written, count, options):
    values = np.moveaxis(BANDS[:count], 0, 2)
    raster = read_raster(written((values, options)))
    assert raster.channels == "bands"
    np.testing.assert_array_equal(raster.values, values)
