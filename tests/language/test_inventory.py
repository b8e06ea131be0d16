from collections import Counter

import numpy as np
import pytest

from samevoice.language.inventory import Inventory, common_phones
from samevoice.language.recogniser import shipped


def test_distance_counts_articulatory_features():
    distances = Inventory.of(["p"]).distances(Inventory.of(["p", "b", "pʰ", "a"]))[0]
    assert distances[:3].tolist() == [0, 1, 1]
    assert distances[3] > 5


@pytest.mark.parametrize(("spanish", "english"), [("m", "m"), ("f", "f"), ("u", "uː"), ("β", "b")])
def test_spanish_maps_onto_english(spanish, english):
    source, target = shipped("es").inventory, shipped("en").inventory
    assert target.phones[source.mapping(target)[source.phones.index(spanish)]] == english


@pytest.mark.parametrize("language", ["en", "es", "zh"])
def test_shipped_features_are_panphons(language):
    inventory = shipped(language).inventory
    np.testing.assert_array_equal(inventory.features, Inventory.of(inventory.phones).features)


def test_a_rare_phone_is_spelt_with_common_ones():
    inventory = Inventory.of(common_phones(Counter({"a": 90, "i": 80, "p": 70, "aɪ": 2, "b": 1})))
    assert inventory.phones == ("a", "i", "p")
    assert [inventory.spell(phone) for phone in ("i", "aɪ", "b")] == [[1], [0, 1], [2]]
