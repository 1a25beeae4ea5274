"""Every outcome that Nightgate reports, as a closed set. Stored events hold these values."""

from edge_runtime.base.words import TextEnum


class Reason(TextEnum):
    MATCHED = "matched", "matches an enrolled person"

    # The image
    UNREADABLE = "unreadable", "the file cannot be read"
    NO_FACE = "no_face", "no upright face was found"
    TOO_SMALL = "too_small", "the face is too small"
    CUT_OFF = "cut_off", "part of the face is outside the picture"
    POSE = "pose", "the face is turned too far from the camera"
    EXPOSURE = "exposure", "the face is too dark or too bright"
    BLURRED = "blurred", "the face is blurred"

    # The match
    UNKNOWN = "unknown", "matches nobody who is enrolled"
    AMBIGUOUS = "ambiguous", "resembles more than one enrolled person"
    DISABLED = "disabled", "the person is disabled"
    UNCALIBRATED = "uncalibrated", "the recogniser has no measured threshold"

    # The attempt
    UNCONFIRMED = "unconfirmed", "matched in too few frames"
    NOT_LIVE = "not_live", "no sign of a live face"
    STALE = "stale", "the frames came too late"
    ERROR = "error", "recognition failed"

    NO_LIGHT_RESPONSE = "no_light_response", "the face did not answer the light pattern"
    CHALLENGE_FAILED = "challenge_failed", "the head did not follow the prompts"
    SCREEN_SUSPECTED = "screen_suspected", "the face or its surroundings moved as a screen does"
    TOO_MANY_TRIES = "too_many_tries", "too many challenges or PINs have failed for this person"
    NEEDS_SECOND_FACTOR = "needs_second_factor", "the card or PIN that was needed was not given"
    WRONG_PIN = "wrong_pin", "the PIN was wrong"

    # Permission
    LOCKDOWN = "lockdown", "the site is locked down"
    OUT_OF_DATE = "out_of_date", "the door cannot be sure that its list of people is up to date"
    OUT_OF_HOURS = "out_of_hours", "none of the person's groups may enter now"
    CLOSED_DAY = "closed_day", "the site is closed today, and the person has no holiday hours now"
    NO_PHOTO = "no_photo", "the person has no photo"
    NOT_VALID = "not_valid", "today is outside the person's dates"
    CLOCK = "clock", "the clock cannot be trusted, and the person's access depends on it"
    NO_CARD = "no_card", "the person has no card number that fits the panel's format"
    COOLDOWN = "cooldown", "the person was granted a moment ago"
    SLOWED = "slowed", "attempts are paused after repeated failures"

    # Events that are not attempts
    UNKNOWN_CARD = "unknown_card", "the card belongs to nobody who is enrolled"
    EXIT_BUTTON = "exit_button", "the exit button was pressed"
    OPERATOR = "operator", "an operator asked for it"
    FORCED = "forced", "the door opened without being unlocked"
    HELD_OPEN = "held_open", "the door has been open too long"
    LOCK_FAILED = "lock_failed", "the lock or the panel did not confirm an unlock"

    # Enrolment
    SEVERAL_FACES = "several_faces", "the photo shows several faces"
    DUPLICATE = "duplicate", "the face is already enrolled under another name"
    MISMATCH = "mismatch", "the face is not the one already enrolled under this name"
    TOO_MANY_PHOTOS = "too_many_photos", "the person has the most photos allowed"
    NAME_TAKEN = "name_taken", "someone is already enrolled under this name"
    ERASED = "erased", "this person or photo was erased"
    BAD_ENTRY = "bad_entry", "the name, a field or the photo's path is not usable"
