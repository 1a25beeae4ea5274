"""Public-domain portraits, for a bundle's self-test, the demo and the tests."""

from pathlib import Path

# Eileen Collins, by NASA. Distributed with scikit-image as "astronaut".
COLLINS = Path(__file__).with_name("collins.jpg")
# Grace Hopper, by James S. Davis for the US Navy. Distributed with matplotlib.
HOPPER = Path(__file__).with_name("hopper.jpg")
