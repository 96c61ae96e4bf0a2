"""Part-based recognition and localisation (Filipovych and Ribeiro 2007)."""

from cuefusion import Entry

CUES: list[Entry] = []
LEARNERS: list[Entry] = []
INTEGRATORS: list[Entry] = []
RECIPES: list[Entry] = []
