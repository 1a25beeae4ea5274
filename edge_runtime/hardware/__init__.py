"""GPIO, PWM and camera controls: the lock and the light."""
