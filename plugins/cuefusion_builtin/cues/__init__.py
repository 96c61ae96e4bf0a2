"""Built-in cues."""

from cuefusion_builtin.catalog import entries, lazy_classes

ENTRIES = entries(
    __name__,
    ("color-histogram", "color:ColorHistogram", "Joint histogram of pixel colours in rg, RGB or HSV."),
    (
        "receptive-field-histogram",
        "receptive_fields:ReceptiveFieldHistogram",
        "Joint histogram of Gaussian derivatives.",
    ),
    ("local-jets", "jets:LocalJets", "Differential invariants at multi-scale Harris points."),
    ("pyramid-hog", "hog:PyramidHOG", "Which way the edges run in each part of the image."),
    ("local-binary-patterns", "patterns:LocalBinaryPatterns", "Histograms of micro-texture at several scales."),
    ("gist", "gist:Gist", "Gabor energy by scale, direction and place."),
    ("mask-shape", "shape:MaskShape", "The outline of the mask, or of an object on a plain background."),
    ("fisher-vector", "fisher:FisherVector", "Dense gradient, colour or outline patches, against a learned codebook."),
    ("pixels", "pixels:Pixels", "The image itself, as a small thumbnail."),
    ("bands", "bands:Bands", "Any image cue, on some of an image's bands."),
    ("vector", "vector:Vector", "A table's rows, scaled to suit what they hold."),
    ("ranks", "ranks:Ranks", "A table's numbers as ranks, with its category codes and blanks, for trees."),
    ("splines", "splines:Splines", "A table's numbers as linear splines, and its categories one-hot."),
    ("n-grams", "ngrams:NGrams", "The TF-IDF of a text's word and character n-grams, in any script."),
    ("precomputed", "precomputed:PrecomputedRows", "The rows of a Precomputed view."),
    ("function", "adapters:FunctionCue", "Any plain function of one sample."),
    ("transformer", "adapters:TransformerCue", "Any scikit-learn transformer."),
)
__getattr__ = lazy_classes(ENTRIES)
