"""What the door asks of the person before it. Left and right are the person's own."""

from edge_runtime.base.reasons import Reason
from edge_runtime.base.words import TextEnum


class Prompt(TextEnum):
    # The moves of a challenge. Each stands until the next, and the head stays where it was sent.
    TURN_LEFT = "turn_left", "Turn your head to your left, and hold it there"
    TURN_RIGHT = "turn_right", "Turn your head to your right, and hold it there"
    LOOK_AHEAD = "look_ahead", "Look straight at the camera"

    TURN_HEAD = "turn_head", "Slowly turn your head well to each side"
    ENTER_PIN = "enter_pin", "Enter your PIN"
    PRESENT_CARD = "present_card", "Present your card"

    COME_CLOSER = "come_closer", "Come closer"
    STEP_INTO_VIEW = "step_into_view", "Step in front of the camera"
    HOLD_STILL = "hold_still", "Hold still"
    WAIT = "wait", "Please wait"


# What helps with each flaw of a frame.
ADVICE: dict[Reason | None, Prompt] = {
    Reason.TOO_SMALL: Prompt.COME_CLOSER,
    Reason.CUT_OFF: Prompt.STEP_INTO_VIEW,
    Reason.POSE: Prompt.LOOK_AHEAD,
    Reason.BLURRED: Prompt.HOLD_STILL,
    Reason.SLOWED: Prompt.WAIT,
}
