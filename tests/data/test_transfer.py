import os

import pytest

from qtl.data.transfer import banking77, domains

pytestmark = pytest.mark.skipif(not os.environ.get("QTL_MIRROR"), reason="needs QTL_MIRROR")


def test_the_domains_keep_their_scored_pairs():
    found = domains()
    sizes = {name: len(pairs) for name, pairs in found.items()}
    assert sizes == {"tweet-news": 750, "plagiarism": 230, "question-question": 209}
    assert (found["plagiarism"].lines[0], found["plagiarism"].scores[0]) == (3, 1)


def test_banking77_has_a_category_for_each_question():
    train, test = banking77()
    assert (len(train), len(test), len(set(train.labels))) == (10_003, 3080, 77)
    assert (test.examples[0], test.labels[0]) == (("How do I locate my card?",), "card_arrival")
