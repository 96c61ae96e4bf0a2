import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from cuefusion import FusionClassifier
from cuefusion.api import GraphError
from cuefusion_builtin.cues import NGrams


def random_texts(seed, count):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("abcdeé7"), size)) for size in rng.integers(2, 8, 150)]
    return [" ".join(words[int(150 * each**3)] for each in rng.random(size)) for size in rng.integers(1, 30, count)]


def features(cue, training, asked):
    return cue.fit(cue.extract_batch(training), None, 0).encode(cue.extract_batch(asked))


def counts(text, **settings):
    row = NGrams(**settings).extract_batch([text])
    return dict(zip(row.indices.tolist(), row.data.tolist(), strict=True))


@pytest.mark.parametrize("min_texts", [1, 3])
def test_rows_are_scikit_learns_but_for_the_order_of_columns(min_texts):
    training, asked = random_texts(0, 80), random_texts(0, 100) + random_texts(1, 10)
    theirs = sparse.hstack(
        [
            TfidfVectorizer(min_df=min_texts, sublinear_tf=True, **settings).fit(training).transform(asked)
            for settings in ({"ngram_range": (1, 3)}, {"analyzer": "char_wb", "ngram_range": (2, 4)})
        ]
    )
    ours = features(NGrams((1, 2, 3), (2, 3, 4), min_texts), training, asked)
    assert ours.shape[1] == theirs.shape[1] + 1
    assert ours.has_canonical_format
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's 5pm!!", ["it", "'", "s", "5pm", "!", "!"]),
        ("我爱Python编程", ["我", "爱", "python", "编", "程"]),
        ("すしとラー", ["す", "し", "と", "ラ", "ー"]),
        ("น้ำดี", ["น้ํ", "า", "ดี"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("كَتَبَ الولد", ["كَتَبَ", "الولد"]),
        ("좋은 영화", ["좋은", "영화"]),
        ("ok👍🏽😀😀", ["ok", "👍", "🏽", "😀", "😀"]),
        ("\u0301a\ud800b", ["\u0301", "a", "\ud800", "b"]),
    ],
)
def test_words_of_any_script(text, words):
    alone = {word: counts(word, words=1, characters=()) for word in words}
    assert all(list(each.values()) == [1] for each in alone.values())
    assert counts(text, words=1, characters=()) == {min(each): words.count(word) for word, each in alone.items()}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("STRASSE Σοφός", "straße ΣΟΦΌΣ"),
        ("cafe\u0301", "café"),
        ("ﬁne ＡＢＣ ｶﾞ 𝐁𝐨𝐥𝐝", "fine abc ガ bold"),  # noqa: RUF001
        (" two\t\r\n\u00a0words\n", "two words"),
        ("\ufeffsoft\u00adhyphen ❤\ufe0f", "softhyphen ❤"),
        ("جمـــيل", "جميل"),
    ],
)
def test_forms_of_one_text_count_alike(one, other):
    assert counts(one) == counts(other)


def test_marks_and_order_matter():
    assert counts("दिन") != counts("दान")
    assert counts("not good", characters=()) != counts("good not", characters=())


@pytest.mark.parametrize("cue", [NGrams(), NGrams(words=()), NGrams(characters=())])
@pytest.mark.parametrize("training", [["same"] * 2, ["", ""], ["one", "two"]])
def test_a_blank_text_has_a_column_that_unknown_texts_lack(cue, training):
    rows = features(cue, training, ["", " \n\u200b", "unheard", "x"]).toarray()
    assert rows[:, 0].tolist() == [1, 1, 0, 0]
    assert not rows[:, 1:].any()


def test_the_commonest_are_kept():
    rows = features(NGrams(1, (), 1, max_features=2), ["a b c c c c", "a b d", "a"], list("abcd"))
    assert rows.sum(axis=1).tolist() == [1, 1, 0, 0]


def test_a_long_text_is_read_to_its_end():
    assert sorted(counts("again " * 200_000 + "end", words=1, characters=()).values()) == [1, 200_000]


def test_some_length_is_needed():
    with pytest.raises(GraphError, match="needs a length"):
        NGrams((), ())


def test_the_recipe_learns_from_a_word_and_from_blanks():
    texts = [["", f"{text} 很好", f"{text} 很差"][row % 3] for row, text in enumerate(random_texts(0, 90))]
    model = FusionClassifier.from_recipe("text").fit(texts, [0, 1, 2] * 30)
    assert model.predict([" ", "好", "差"]).tolist() == [0, 1, 2]
