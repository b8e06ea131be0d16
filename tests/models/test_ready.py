import onnxruntime
import pytest
from tiny_encoders import saved, tiny_encoder

from samevoice import Gallery, load_model
from samevoice.errors import ModelError
from samevoice.models.model import Model
from samevoice.models.store import save_model
from samevoice.systems.score_fusion import ScoreFusion


def test_a_loaded_model_moves_to_the_device(tmp_path, monkeypatch):
    model = load_model(saved(tiny_encoder(), tmp_path))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    moved = load_model(model, device="cuda")
    assert (model.system.encoder.device, moved.system.encoder.device) == ("cpu", "cuda")
    assert load_model(moved) is moved
    fusion = Model("fusion", ScoreFusion.of([load_model("builtin").system, model.system]), None)
    assert load_model(fusion, device="cuda").system.parts[1].encoder.device == "cuda"
    with pytest.raises(ModelError, match="builtin: runs on the processor only"):
        load_model(load_model("builtin"), device="cuda")


def test_precision_reaches_a_part_of_a_fusion_and_survives_a_gallery(with_campplus, examples, tmp_path):
    parts = [load_model(name).system for name in ("builtin", "campplus")]
    save_model(Model("fusion", ScoreFusion.of(parts), None), tmp_path / "fusion")
    model = load_model(tmp_path / "fusion", precision="float32")
    assert model.system.parts[1].encoder.precision == "float32"
    with Gallery(tmp_path / "voices.db", model) as gallery:
        gallery.enroll("June", examples / "june/fr-enrol1.opus")
        assert gallery.model.system.parts[1].encoder.precision == "float32"
