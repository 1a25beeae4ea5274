"""One ONNX graph from a grey frame to its best face's embedding, so that it stays on the GPU.

It does what `Detector` and `Encoder` do on the host: reduce, scan, look closely, align and embed.
"""

import numpy as np
import onnx
import onnx.compose
import onnx.inliner
import onnx.parser
from onnx import numpy_helper

from edge_runtime.bundle.graphs import OPSET, make_model
from edge_runtime.bundle.manifest import Crop
from edge_runtime.faces import detect

# A map from a crop to the frame is a 2x2 matrix whose rows are the crop's axes, and an origin.
# A row of `faces` is seven pairs: the centre, the size and five landmarks.
# The reduced frame is rounded to whole levels, as on the host, or a near tie picks another cell.
_TEXT = """
<ir_version: 9, opset_import: ["" : {opset}, "steps" : 1]>
fused (uint8[1, 1, {height}, {width}] frame) => (float[1, ?] result) {{
    image = Cast <to = 1> (frame)
    boxed = AveragePool <kernel_shape = [{step}, {step}], strides = [{step}, {step}]> (image)
    resized = Resize <mode = "linear"> (boxed, , , reduced_shape)
    half_level = Constant <value = float {{0.5}}> ()
    raised = Add (resized, half_level)
    reduced = Floor (raised)
    scan_input = Pad (reduced, padding)
    scan_output = steps.Scan (scan_input)
    scan_scores, scan_faces = steps.Decode (scan_output, scan_origins, scan_strides)
    best = ArgMax <axis = 0, keepdims = 0> (scan_scores)
    scan_score = Gather (scan_scores, best)
    scan_face = Gather (scan_faces, best)
    rival_score = steps.RivalScore (scan_scores, scan_faces, scan_face)

    found = Div (scan_face, scan_scale)
    found_centre, found_size, found_points = Split <axis = 1> (found, face_parts)
    down = MatMul (found_points, eyes_to_mouth)
    across = MatMul (down, anticlockwise)
    across_length = steps.Length (across)
    area = ReduceProd (found_size)
    side = Sqrt (area)
    close_pixel = Div (side, close_face_px)
    direction = Div (across, across_length)
    close_x = Mul (direction, close_pixel)
    close_axes = steps.Axes (close_x, clockwise)
    close_input = steps.Sample (image, close_axes, found_centre, close_pixel, close_grid,
        taps, to_unit, close_shape)
    close_output = steps.Close (close_input)
    close_scores, close_faces = steps.Decode (close_output, close_origins, close_strides)
    score, close_face = steps.Central (close_scores, close_faces, close_middle, close_reach)
    close_centre, close_size, close_points = Split <axis = 1> (close_face, face_parts)
    centre = steps.ToFrame (close_centre, close_middle, close_axes, found_centre)
    size = Mul (close_size, close_pixel)
    points = steps.ToFrame (close_points, close_middle, close_axes, found_centre)

    crop_x, crop_origin = steps.Similarity (points, template, anticlockwise)
    crop_axes = steps.Axes (crop_x, clockwise)
    crop_pixel = steps.Length (crop_x)
    crop = steps.Sample (image, crop_axes, crop_origin, crop_pixel, crop_grid,
        taps, to_unit, crop_shape)
    embedding = steps.Embed (crop)
    flat_points = Flatten <axis = 0> (points)
    flat_embedding = Flatten <axis = 0> (embedding)
    result = Concat <axis = 1> (
        scan_score, rival_score, score, centre, size, flat_points, flat_embedding)
}}

{function} Decode (output, origins, strides) => (scores, faces) {{
    first_axis = Constant <value = int64[1] {{0}}> ()
    parts = Constant <value = int64[5] {{1, 1, 2, 2, 10}}> ()
    cells = Squeeze (output, first_axis)
    kind, presence, shifts, log_sizes, offsets = Split <axis = 1> (cells, parts)
    squared = Mul (kind, presence)
    scores = Sqrt (squared)
    sizes = Exp (log_sizes)
    pairs = Concat <axis = 1> (shifts, sizes, offsets)
    scaled = Mul (pairs, strides)
    faces = Add (scaled, origins)
}}

{function} Corners (faces) => (low, high, area) {{
    parts = Constant <value = int64[3] {{2, 2, 10}}> ()
    half = Constant <value = float {{0.5}}> ()
    second_axis = Constant <value = int64[1] {{1}}> ()
    centre, size, points = Split <axis = 1> (faces, parts)
    reach = Mul (size, half)
    low = Sub (centre, reach)
    high = Add (centre, reach)
    area = ReduceProd (size, second_axis)
}}

{function} RivalScore (scores, faces, face) => (rival) {{
    same_face = Constant <value = float {{{same_face_iou}}}> ()
    second_axis = Constant <value = int64[1] {{1}}> ()
    lows, highs, areas = steps.Corners (faces)
    low, high, area = steps.Corners (face)
    inner_low = Max (lows, low)
    inner_high = Min (highs, high)
    span = Sub (inner_high, inner_low)
    sides = Relu (span)
    overlap = ReduceProd (sides, second_axis)
    both = Add (areas, area)
    union = Sub (both, overlap)
    iou = Div (overlap, union)
    is_other = LessOrEqual (iou, same_face)
    others = steps.Keep (scores, is_other)
    rival = ReduceMax (others)
}}

{function} Central (scores, faces, middle, reach) => (best, mean) {{
    parts = Constant <value = int64[2] {{2, 12}}> ()
    second_axis = Constant <value = int64[1] {{1}}> ()
    first_axis = Constant <value = int64[1] {{0}}> ()
    least = Constant <value = float {{{candidate_score}}}> ()
    power = Constant <value = float {{{weight_power}.0}}> ()
    tiny = Constant <value = float {{0.000000001}}> ()
    centres, rest = Split <axis = 1> (faces, parts)
    offsets = Sub (centres, middle)
    distances = Abs (offsets)
    distance = ReduceMax (distances, second_axis)
    is_central = Less (distance, reach)
    is_face = Greater (scores, least)
    counts = And (is_central, is_face)
    kept = steps.Keep (scores, counts)
    best = ReduceMax (kept)
    powers = Pow (kept, power)
    weights = Add (powers, tiny)
    weighted = Mul (faces, weights)
    sum = ReduceSum (weighted, first_axis)
    total = ReduceSum (weights)
    mean = Div (sum, total)
}}

{function} Similarity (points, template, anticlockwise) => (x_axis, origin) {{
    first_axis = Constant <value = int64[1] {{0}}> ()
    origin = ReduceMean (points, first_axis)
    spread = Sub (points, origin)
    turned = MatMul (spread, anticlockwise)
    along_each = Mul (spread, template)
    across_each = Mul (turned, template)
    along = ReduceSum (along_each)
    across = ReduceSum (across_each)
    fit = Concat <axis = 1> (along, across)
    fit_length = steps.Length (fit)
    spread_length = steps.Length (spread)
    ratio = Div (spread_length, fit_length)
    squared = Mul (ratio, ratio)
    x_axis = Mul (fit, squared)
}}

{function} Sample (image, axes, origin, pixel, grid, taps, to_unit, shape) => (crop) {{
    one = Constant <value = float {{1.0}}> ()
    first_axis = Constant <value = int64[1] {{0}}> ()
    second_axis = Constant <value = int64[1] {{1}}> ()
    step = Round (pixel)
    skips_pixels = Greater (step, one)
    footprint = steps.Keep (step, skips_pixels)
    offsets = Mul (taps, footprint)
    turned = MatMul (grid, axes)
    centres = Add (turned, origin)
    places = Add (centres, offsets)
    scaled = Mul (places, to_unit)
    unit = Sub (scaled, one)
    batch = Unsqueeze (unit, first_axis)
    samples = GridSample <align_corners = 1, padding_mode = "border"> (image, batch)
    by_tap = Reshape (samples, shape)
    crop = ReduceMean (by_tap, second_axis)
}}

{function} ToFrame (pairs, middle, axes, origin) => (points) {{
    rows = Constant <value = int64[2] {{-1, 2}}> ()
    in_crop = Reshape (pairs, rows)
    offsets = Sub (in_crop, middle)
    turned = MatMul (offsets, axes)
    points = Add (turned, origin)
}}

{function} Axes (x_axis, clockwise) => (axes) {{
    y_axis = MatMul (x_axis, clockwise)
    axes = Concat <axis = 0> (x_axis, y_axis)
}}

{function} Length (vector) => (length) {{
    tiny = Constant <value = float {{0.000001}}> ()
    exact = ReduceL2 (vector)
    length = Add (exact, tiny)
}}

{function} Keep (values, condition) => (kept) {{
    mask = Cast <to = 1> (condition)
    kept = Mul (values, mask)
}}
"""
# Four samples for each pixel of a crop stand in for the host's box filter over a large face.
_TAPS = 0.3 * np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]])[:, None]


def fuse(detector: bytes, encoder: bytes, crop: Crop, size_wh: tuple[int, int]) -> bytes:
    """The graph's output is one row: the scan's best score, its best score for any other face,
    the close look's score, the centre, the size, five landmarks, and the embedding.
    """
    width, height = size_wh
    scale = detect.scan_scale((height, width))
    reduced_hw = round(height * scale), round(width * scale)
    text = _TEXT.format(
        opset=OPSET,
        function=f'<domain: "steps", opset_import: ["" : {OPSET}, "steps" : 1]>',
        height=height,
        width=width,
        step=width // reduced_hw[1],
        same_face_iou=detect.SAME_FACE_IOU,
        candidate_score=detect.CANDIDATE_SCORE,
        weight_power=detect.WEIGHT_POWER,
    )
    graph = onnx.inliner.inline_local_functions(onnx.parser.parse_model(text)).graph
    for name, value in _constants(size_wh, reduced_hw, scale, crop).items():
        typed = value if value.dtype.kind == "i" else value.astype(np.float32)
        graph.initializer.append(numpy_helper.from_array(typed, name))
    _insert_networks(graph, {"Scan": detector, "Close": detector, "Embed": encoder})
    return make_model(graph).SerializeToString()


def _constants(
    size_wh: tuple[int, int], reduced_hw: tuple[int, int], scale: float, crop: Crop
) -> dict[str, np.ndarray]:
    close_px = detect.CLOSE_SIDE_PX
    padding_hw = [-side % 32 for side in reduced_hw]  # the network needs multiples of 32
    scan_cells = detect.cell_grid(*np.add(reduced_hw, padding_hw).tolist())
    close_cells = detect.cell_grid(close_px, close_px)
    template = np.array(crop.template_xy) * crop.side_px
    not_the_size = np.repeat([1, 0, 1, 1, 1, 1, 1], 2)
    clockwise = np.array([[0.0, 1], [-1, 0]])
    return {
        "reduced_shape": np.array([1, 1, *reduced_hw]),
        "padding": np.array([0, 0, 0, 0, 0, 0, *padding_hw]),
        "scan_origins": np.tile(scan_cells[:, :2], 7) * not_the_size,
        "scan_strides": scan_cells[:, 2:],
        "scan_scale": np.array(float(scale)),
        "face_parts": np.array([2, 2, 10]),
        "eyes_to_mouth": np.kron(detect.EYES_TO_MOUTH[:, None], np.eye(2)),
        "clockwise": clockwise,
        "anticlockwise": clockwise.T,
        "taps": _TAPS,
        "to_unit": 2 / np.subtract(size_wh, 1),
        "close_face_px": np.array(float(detect.CLOSE_FACE_PX)),
        "close_reach": np.array(detect.CLOSE_FACE_PX / 4),
        "close_middle": np.array(close_px / 2),
        "close_grid": _pixels(close_px) - close_px / 2,
        "close_shape": np.array([1, len(_TAPS), close_px, close_px]),
        "close_origins": np.tile(close_cells[:, :2], 7) * not_the_size,
        "close_strides": close_cells[:, 2:],
        "template": template - template.mean(axis=0),
        "crop_grid": _pixels(crop.side_px) - template.mean(axis=0),
        "crop_shape": np.array([1, len(_TAPS), crop.side_px, crop.side_px]),
    }


def _pixels(side_px: int) -> np.ndarray:
    """The x and y of each pixel of a square, row by row."""
    y, x = np.mgrid[:side_px, :side_px].reshape(2, -1)
    return np.column_stack([x, y]).astype(np.float32)


def _insert_networks(graph: onnx.GraphProto, networks: dict[str, bytes]) -> None:
    """Puts each network's nodes in place of the node that has its name."""
    nodes = []
    for node in graph.node:
        if node.op_type not in networks:
            nodes.append(node)
            continue
        network = onnx.load_from_string(networks[node.op_type]).graph
        network = onnx.compose.add_prefix_graph(network, f"{node.op_type}/", inplace=True)
        nodes.append(onnx.helper.make_node("Identity", node.input, [network.input[0].name]))
        nodes += network.node
        nodes.append(onnx.helper.make_node("Identity", [network.output[0].name], node.output))
        graph.initializer.extend(network.initializer)
    del graph.node[:]
    graph.node.extend(nodes)
