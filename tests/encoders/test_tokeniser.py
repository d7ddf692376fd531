"""The vectorised tokeniser and vocabulary, against plain Python and scikit-learn."""

import math
from collections import Counter
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from lindisc.encoders.text import tokeniser
from lindisc.encoders.text.tokeniser import Bags, Tokens, readable
from lindisc.encoders.text.vocabulary import Candidates, Vocabulary

TEXTS = ["my card my card is lost", "", "a card arrived", "lost lost lost", "is it a top up", "banana bandana"]


def tokens_of(text):
    tokens = Tokens([text])
    return [tokens.words[place].strip() for place in tokens.word_places]


def plain_fragments(words):
    padded = [f" {word} " for word in words]
    grams = [
        w[at : at + size] for w in padded for size in (3, 4, 5) if size < len(w) for at in range(len(w) - size + 1)
    ]
    return [*padded, *(f" {one} {other} " for one, other in pairwise(words)), *grams]


def counts_of(bags):
    rows = (bags.frequencies.take([row]) for row in range(bags.frequencies.shape[0]))
    return [
        {bags.fragments[at]: round(math.exp(value - 1)) for at, value in zip(x.indices, x.values, strict=True)}
        for x in rows
    ]


def vocabulary_of(candidates):
    fields = candidates.fields(2)
    return Vocabulary(fields["vocabulary"], fields["worths"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My CARD’s\u00a0lost…\r\n£5!", "my card ' s lost . . . £ 5 !"),
        ("STRASSE Straße ＡＢＣ１ ﬁn", "strasse strasse abc1 fin"),
        ("cafe\u0301 café soft\u00adly", "café café softly"),
        ("İstanbul ΟΔΟΣ οδος «Привет»", 'istanbul οδοσ οδοσ " привет "'),
        ("我的Visa卡丢了。", "我 的 visa 卡 丢 了 。"),
        ("ｶｰﾄﾞをなくした", "カード をなくした"),
        ("मेरा कार्ड खो गया।", "मेरा कार्ड खो गया ।"),
        ("أين بطاقتي؟", "أين بطاقتي ؟"),
        ("บัตรvisaหาย\u200bแล้ว", "บัตร visa หาย แล้ว"),
        ("good❤️👍\0bad", "good ❤ 👍 bad"),
        (" \t\u200d", ""),
    ],
)
def test_tokens_in_every_script(text, expected):
    assert tokens_of(text) == expected.split()


@settings(max_examples=40)
@given(st.lists(st.text("ab c.猫\u00ad\n") | st.text(), max_size=6))
def test_each_text_gets_the_fragments_that_it_has_alone(texts):
    assert counts_of(Bags.of(texts)) == [Counter(plain_fragments(tokens_of(text))) for text in texts]


def test_batches_change_nothing(monkeypatch):
    whole = counts_of(Bags.of(TEXTS))
    monkeypatch.setattr(tokeniser, "_BATCH_CHARACTERS", 20)
    monkeypatch.setattr(tokeniser, "_COUNTED_AT_ONCE", 2)
    assert counts_of(Bags.of(TEXTS)) == whole


def test_features_are_sublinear_tf_idf_with_grams_at_half():
    candidates = Candidates.of(Bags.of(TEXTS), None, len(TEXTS))
    vocabulary, names = vocabulary_of(candidates), candidates.fields(2)["vocabulary"].splitlines()
    peer = TfidfVectorizer(analyzer=lambda text: plain_fragments(text.split()), sublinear_tf=True, norm=None).fit(TEXTS)
    assert sorted(names) == sorted(peer.vocabulary_)
    texts = [*TEXTS, "cards are lost in a bandana", "zzz"]
    expected = peer.transform(texts).toarray()[:, [peer.vocabulary_[name] for name in names]]
    expected *= [1 if name[0] == name[-1] == " " else 0.5 for name in names]
    assert_allclose(vocabulary.features(Bags.of(texts)).to_array(), math.sqrt(2) * normalize(expected), atol=1e-6)


def test_pieces_merge_into_the_vocabulary_of_the_whole():
    whole = Candidates.of(Bags.of(TEXTS), None, len(TEXTS))
    merged = reduce(add, (Candidates.of(Bags.of([text]), None, 1) for text in TEXTS))
    for count in (5, 1000):
        np.testing.assert_equal(merged.commonest(count).fields(2), whole.commonest(count).fields(2))


def test_a_bounded_vocabulary_keeps_the_commonest_and_no_long_fragment():
    candidates = Candidates.of(Bags.of(["x y", "x z", "x y", "q" * 100]), None, 4)
    assert set(candidates.commonest(3).fragments.lines().splitlines()) == {" x ", " y ", " x y "}
    assert max(map(len, candidates.fragments.lines().splitlines())) == 5
    assert len(candidates.fields(2**22)["worths"]) == 4


@pytest.mark.parametrize("text", ["my card my card is lost today", "lost", "zzz", ""])
def test_the_effects_of_the_words_add_up_to_the_score(text):
    vocabulary = vocabulary_of(Candidates.of(Bags.of(TEXTS), None, len(TEXTS)))
    weights = np.random.default_rng(0).normal(size=(len(vocabulary), 1))
    _, effects = vocabulary.word_effects(text, weights[:, 0])
    assert_allclose(effects.sum(), vocabulary.features(Bags.of([text])).times(weights)[0], atol=1e-12)


def test_pairs_are_shown_as_people_write_them():
    shown = map(readable, [" card ", " my card ", " 退 款 ", " lost ! ", " ' s ", " £ 5 "])
    assert list(shown) == ["card", "my card", "退款", "lost!", "'s", "£ 5"]
