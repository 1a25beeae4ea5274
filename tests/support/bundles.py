from dataclasses import replace

from edge_runtime.bundle.manifest import Licence
from edge_runtime.bundle.signing import sign
from edge_runtime.inference.tensorrt_engine import build_plan
from export.owner import owner_key


def variant(bundle, folder, key="owner", **changes):
    """The bundle under another name: signed by the owner, by `key`, or with None by nobody."""
    key = owner_key() if key == "owner" else key
    changes |= {"licences": [Licence(covers="variant", terms=folder.name)]}
    other = replace(bundle, manifest=bundle.manifest.model_copy(update=changes))
    other.save(folder, key and (lambda text: sign(key, text)))
    return folder


def owner():
    return owner_key().public_key().public_bytes_raw().hex()


def plan_of(bundle, role):
    return build_plan(bundle.graphs[role], bundle.self_test[f"{role}_inputs"].shape[1:])
