"""Built-in recipes."""

from cuefusion import Entry

_SUMMARIES = {
    "images": "The default for images of any kind.",
    "text": "The default for free text in any script.",
    "das-coil": "Nilsback and Caputo's COIL cues, on chi-square.",
    "das-coil-paper": "Nilsback and Caputo's COIL cues, on their generalised kernel.",
    "das-caltech": "Nilsback and Caputo's Caltech cues.",
    "das-caltech-jets": "Nilsback and Caputo's Caltech cues, with local jets as a third.",
    "das-eth80": "Nilsback and Caputo's ETH-80 cues.",
}
ENTRIES = [Entry(name, summary, f"{__name__}:{name}.toml") for name, summary in _SUMMARIES.items()]
