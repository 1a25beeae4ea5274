"""The published models behind the default bundle, and where they come from."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from edge_runtime.base.errors import NightgateError


@dataclass(frozen=True)
class Pretrained:
    repository: str
    file: str
    sha256: str

    def read(self, folder: Path | None = None) -> bytes:
        """The checked file, from `folder` if one is given, else from Hugging Face."""
        path = self._download() if folder is None else folder / self.file
        if not path.is_file():
            raise NightgateError(f"{path} is missing. Get it from {self._page}.")
        data = path.read_bytes()
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise NightgateError(f"{path} has the wrong SHA-256. Get it again from {self._page}.")
        return data

    @property
    def _page(self) -> str:
        return f"https://huggingface.co/{self.repository}"

    def _download(self) -> Path:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, self.file))
        except Exception as error:  # the hub's errors, and its HTTP client's, have no common base
            raise NightgateError(
                f"Cannot download {self.file} ({type(error).__name__}). Fetch it from "
                f"{self._page} into a folder, and pass that as --models."
            ) from error


YUNET = Pretrained(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = Pretrained(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
AURAFACE = Pretrained(
    "fal/AuraFace-v1",
    "glintr100.onnx",
    "a7933ea5330113b01c9b60351d8f4c33003f145d8470ac5f0e52ee2effe25c60",
)
