"""Random hours, for Hypothesis."""

from hypothesis import strategies as st

_days = st.sampled_from(["daily", "mon-fri", "sat,sun", "fri-mon", "tue", "sun"])
_times = st.lists(st.integers(0, 23), min_size=2, max_size=2, unique=True)
_timed = st.builds(lambda days, times: f"{days} {times[0]}:00-{times[1]}:00", _days, _times)
_window = st.builds(str.__add__, st.sampled_from(["", "", "holiday "]), _timed | st.just("always"))
windows = st.lists(_window, max_size=3).map(tuple)
