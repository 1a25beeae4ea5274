"""Each method, by the name that a preset gives."""

from train.methods.baselines import CycleGan, Pix2Pix
from train.methods.cfc import Cfc
from train.methods.csgan import CsGan
from train.methods.distil import Distil
from train.methods.encoder import TuneEncoder
from train.methods.method import Method
from train.methods.pretrain import Pretrain

METHODS: dict[str, type[Method]] = {
    "csgan": CsGan,
    "cfc": Cfc,
    "pix2pix": Pix2Pix,
    "cyclegan": CycleGan,
    "encoder": TuneEncoder,
    "student": Distil,
    "pretrain": Pretrain,
}
