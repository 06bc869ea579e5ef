"""SPoVT (Huang, Hsu and Wang, 2022): completion in which every point has a part."""

from spac_core.models.spovt.config import SpovtConfig
from spac_core.models.spovt.encoder import Code
from spac_core.models.spovt.network import PartCloud, Spovt

__all__ = ["Code", "PartCloud", "Spovt", "SpovtConfig"]
