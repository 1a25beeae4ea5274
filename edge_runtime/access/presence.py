"""What one track has shown of being a person at the door, apart from following a challenge."""

from collections import Counter

from edge_runtime.access.camera_view import CameraView
from edge_runtime.access.decision import Proof
from edge_runtime.access.identity import Identity, View
from edge_runtime.capture.colour import shows_colour
from edge_runtime.faces.liveness import POINTS_NEEDED, Cue, Liveness
from edge_runtime.faces.liveness.light import LightCommands, LightResponse
from edge_runtime.faces.liveness.moves import Position
from edge_runtime.faces.liveness.scene import SceneCheck
from edge_runtime.faces.liveness.tilt import TiltCheck
from edge_runtime.faces.liveness.wide_turn import WideTurn
from edge_runtime.settings.schema import Config

# A print that is turned far enough to mimic a wide turn no longer looks this much like its face.
_WIDE_TURN_SIMILARITY = 0.6
_WIDE_TURN_CHECK_SEC = 0.15


class Presence:
    def __init__(self, config: Config, camera: CameraView, commands: LightCommands) -> None:
        self.cue: Cue | None = None
        self.light = LightResponse(commands)
        self.light_driven = False
        self.seen_in_colour = False
        self._config = config
        self._camera = camera
        self._screen_blind = camera.screen_blind
        guarded = config.access.guard_against_screens
        self._liveness = Liveness(("turn",) if guarded else config.access.liveness)
        self._points: Counter[Cue] = Counter()
        self._wide_turn = WideTurn()
        self._scene: SceneCheck | None = None
        self._tilt: TiltCheck | None = None

    @property
    def proof(self) -> Proof | None:
        """The proof that needs nothing of the person, if there is one."""
        osdp = self._config.osdp
        if self.light.answered:
            return Proof.LIGHT
        if osdp.device and osdp.second_factor:
            return Proof.PANEL
        if self.must_answer_light:
            return None
        if not self._config.access.guard_against_screens:
            return Proof.UNGUARDED
        if self._screen_blind and not self.seen_in_colour:
            return Proof.SCREEN_BLIND
        return None

    @property
    def must_answer_light(self) -> bool:
        """Under our own light a grey face answers it. That stops a recorded stream as well."""
        return self.light_driven and not self.seen_in_colour

    @property
    def screen_like(self) -> bool:
        return any(check and check.doubted for check in (self._scene, self._tilt))

    def watch_usable(self, view: View, identity: Identity) -> None:
        """Takes the frames that are fit for a look."""
        picture = view.frame.picture
        # Once seen in colour, always: an IR-cut filter that switches does not lower the bar.
        # The scene counts too, or a black-and-white video on a phone would pass for night.
        if not self.seen_in_colour:
            self.seen_in_colour = view.colour or shows_colour(picture)
        if self.cue:
            return
        shown = self._liveness.watch(view.patch)
        for cue, points in shown.items():
            if points and identity.check(view):
                self._points[cue] += points
            if self._points[cue] >= POINTS_NEEDED[cue]:
                self.cue = cue

    def begin_challenge(self, view: View) -> None:
        self._scene = SceneCheck(view.frame.picture, view.face, self._camera.empty_scene.picture)

    def watch_for_tilt(self, view: View, turn: float, position: Position) -> None:
        """Takes the frames of a challenge, from the one that it counts its turns from."""
        if self._tilt is None:
            self._tilt = TiltCheck(view.patch, turn)
        aside = position is not Position.AHEAD
        self._tilt.watch(view.frame.picture, view.face, view.frame.time_sec, turn, aside)

    def watch_challenge(self, view: View, identity: Identity) -> None:
        """Takes turned frames too, from the start of a challenge."""
        assert self._scene
        time_sec = view.frame.time_sec
        self._scene.watch(view.frame.picture, view.face, time_sec)
        wide = self._wide_turn.watch(time_sec, view.turn)
        if self.cue or not wide or time_sec - identity.checked_sec < _WIDE_TURN_CHECK_SEC:
            return
        if identity.check(view) and identity.similarity >= _WIDE_TURN_SIMILARITY:
            self.cue = "turn"
