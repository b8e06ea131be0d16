"""The recipes that fit a back end and print its tables, on a small part of the corpora."""

import numpy as np
import pytest
from tiny_corpora import cells, write_tiny_corpora

pytest.importorskip("pyroomacoustics")

from recipes.back_end import ablation, crowds, fit, takes
from recipes.back_end import study as studies
from recipes.back_end.alternatives import pr_norm_embeddings
from recipes.material import unseen_channels
from samevoice import compare, load_model, read_speech
from samevoice.learning import tail


@pytest.fixture(scope="module")
def study(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    write_tiny_corpora(shared, folder, bilinguals=6)
    (folder / "sounds").symlink_to(shared / "corpora/sounds")
    with pytest.MonkeyPatch.context() as patch:
        # Eighteen background speakers have to fill every role.
        for module in (fit, studies):
            patch.setattr(module, "MIN_SPEAKERS", 2)
        patch.setattr(takes, "third_of", lambda speaker: sum(speaker.encode()) % 3)
        patch.setattr(takes, "is_unheard", lambda _: True)
        patch.setattr(unseen_channels, "_ROOMS", 1)
        patch.setattr(tail, "_GALLERY_SIZES", (1, 5))
        yield studies.Study("builtin", takes.takes("builtin", folder, folder, folder), np.zeros(0, str))


def test_a_back_end_is_fitted_and_tells_new_voices_apart(study, examples):
    model, enrolled = study.models[0], examples / "june/fr-enrol1.opus"
    same, other = (
        compare(enrolled, examples / f"{one}-test1.opus", model).llr for one in ("june/fr", "carlo/it")
    )
    assert same > 0 > other
    assert model.calibration.tail.shape == load_model("builtin").calibration.tail.shape


def test_a_second_account_is_found(study):
    first = study.data.where(speaker=study.unseen.speaker[0])
    again = takes.Takes(first.columns | {"speaker": np.full(len(first), "second")})
    assert set(fit.twins(study.data + again)) - set(fit.twins(study.data)) == {"second"}


def test_the_tables_are_printed(study, capsys):
    crowds.by_size(study, sizes=(1, 2, 4))
    crowds.among_the_like(study)
    ablation.costs(study)
    ablation.lid_norm(study)
    printed = capsys.readouterr().out
    decisions, at_one_percent = cells(printed, "clean, 5 s")
    assert len(decisions) == 3
    assert float(at_one_percent[0].split(",")[0]) > 50
    assert float(cells(printed, "clean")[0][0]) < 0.7  # Cllr
    assert float(cells(printed, "LID-norm")[0][0]) < 20


def test_frames_of_equal_weight_give_the_ordinary_embedding(with_campplus, examples):
    speech = read_speech(examples / "june/fr-test1.opus").cut(0, 2)
    pooled = pr_norm_embeddings(speech, np.eye(192)[:, :10])
    ordinary = load_model("campplus", precision="float32").represent(speech).arrays["embedding"]
    np.testing.assert_allclose(pooled["equal"], ordinary, atol=0.01)
    assert not np.allclose(pooled["shared"], ordinary, atol=0.01)
