"""How a bag is read for training."""

from pydantic import Field, PositiveInt

from spac_core.common.settings import Settings
from spac_core.data.sweep_cache import SweepSetConfig


class SweepAdaptation(Settings):
    """How the proposal network learns, if the bag is read as sweeps."""

    simulated: SweepSetConfig = SweepSetConfig(shards=2, validation_shards=1, streets=8)
    max_sweeps: PositiveInt = 1000
    """An even sample of the bag's is kept."""
    batch_size: PositiveInt = 2
    """Sweeps in each step."""


class BagConfig(Settings):
    crops: str | None = None
    sweep: str | None = None
    detections: str | None = None
    labels: str | None = None
    """These four are topics, as in `spac replay`, and are found by themselves where the bag leaves no doubt."""
    use_labels: bool = True
    """If off, or if there are none, the tracks' gathered points take their place."""
    labelled_fov: float = Field(0, ge=0, le=360)
    """Degrees about the sensor's x axis within which every road user has a label."""
    instance_field: str = "instance"
    sensor_frame: str = ""
    up_frame: str = ""
    stamp_tolerance: float = Field(0.02, ge=0, le=1)
    max_crops: PositiveInt = 50_000
    """Reading stops once so many are kept."""
    held_out: float = Field(0.2, gt=0, lt=1)
    """The share of the tracks that validate, and are never trained on."""
    share: float = Field(0.5, gt=0, lt=1)
    """Of each batch; the rest is simulated, so that the model does not forget what the bag lacks."""
    proposals: SweepAdaptation | None = None
    """None leaves the proposal network as it is."""
