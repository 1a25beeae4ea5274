"""The states that a running door reports, worst first, each in its owner's words."""

STATE_TEXTS = {
    "stalled": "The door has stopped working on frames. Restart it.",
    "lock_fault": "The lock's GPIO lines have failed, so its relay may be stuck. Check the door.",
    "storage": "The disk is full or busy, so nobody is admitted. Free some space.",
    "bundle_fault": "The bundle on trial has failed, so nobody is admitted until it is withdrawn.",
    "starting": "The door is waiting for the camera's first frame.",
    "offline": "The camera gives no picture. Check its power and its cable.",
    "late": "Frames arrive over a second late, so nobody is admitted. Check the camera's network.",
    "slow": "Too few frames arrive to follow a face. Raise the frame rate, or lower the size.",
    "dark": "The picture is black. Check the light, and that nothing covers the lens.",
    "covered": "The picture shows nothing. Something may be covering the lens.",
    "frozen": "The picture has stopped changing. Restart the camera.",
    "restored": "The site was restored or altered, so nobody is admitted until that is confirmed.",
    "out_of_date": "The door cannot be sure of its list of people, so nobody is admitted.",
    "unsigned": "The site's owner did not sign this bundle, so the door stays locked. Deploy one.",
    "lock_away": "The network lock does not answer. Check its power, address and password.",
    "unlock_failed": "The network lock did not confirm its last unlock. Check its settings.",
    "panel_away": "The access panel does not answer. Check its cable, address and key.",
    "no_reader": "The door's mode asks for a card, and no card reader is set. Set one.",
    "reader_away": "A card reader or keypad does not answer. Check its cable.",
    "clock": "The clock is in doubt, so people with hours or dates are refused. Set the time.",
    "ok": "The door is working.",
}
STATES = tuple(STATE_TEXTS)
# In these states some people can still enter.
PARTLY_WORKING = frozenset({"unlock_failed", "no_reader", "reader_away", "clock"})

SHADOW_RUN = "This is a shadow run: the door decides and logs, and never unlocks."
NO_LOCK = "No lock is set, so a grant opens nothing. Set door.unlock_url or door.relay_line."
