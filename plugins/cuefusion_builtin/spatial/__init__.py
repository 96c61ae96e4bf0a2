"""Part-based recognition and localisation (Filipovych and Ribeiro 2007)."""

from cuefusion import Entry
from cuefusion_builtin.catalog import entries, lazy_classes

CUES = entries(
    __name__,
    ("grey-map", "maps:GreyMap", "The grey level and local contrast of each pixel."),
    ("color-map", "maps:ColorMap", "The opponent colours of each pixel."),
    ("edge-map", "edges:EdgeMap", "Canny edges, sorted by orientation."),
    ("normal-map", "surfaces:NormalMap", "Surface normals, by shape from shading."),
    ("shape-index-map", "surfaces:ShapeIndexMap", "The local shape of the surface, from cup to dome."),
    ("normal-histogram", "surfaces:NormalHistogram", "Histogram of surface normals, by shape from shading."),
    ("shape-index-histogram", "surfaces:ShapeIndexHistogram", "Histogram of the surface's local shapes."),
    ("salient-regions", "saliency:SalientRegions", "Kadir and Brady's salient regions, circular or affine."),
    ("region-patches", "region_patches:RegionPatches", "A detector's regions, sampled from a Gaussian pyramid."),
    ("working-map", "working:WorkingMap", "A map cue as part models read it: at their size, and mirrored too."),
    ("working-regions", "working:WorkingRegions", "A region detector as part models read it: at their size."),
)
LEARNERS = entries(__name__, ("part-model", "part_model:PartModel", "A star of parts, learned from image labels."))
INTEGRATORS = entries(
    __name__, ("bayesian-spatial", "integrator:BayesianSpatial", "Joins several cues' parts, to recognise and locate.")
)
RECIPES = [Entry("spatial", "Finds objects by parts of grey level, edges and shape.", f"{__name__}:spatial.toml")]
__getattr__ = lazy_classes(CUES + LEARNERS + INTEGRATORS)
