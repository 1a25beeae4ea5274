import pytest
from typer import Exit

from edge_runtime.base import control
from edge_runtime.door.states import STATE_TEXTS
from nightgate.operating import status


@pytest.mark.parametrize("state", STATE_TEXTS)
def test_status_exits_1_on_every_state_but_ok(state, monkeypatch, capsys, tmp_path):
    health = {"state": state, "text": STATE_TEXTS[state], "warnings": ["Mind this."]}
    monkeypatch.setattr(control, "ask", lambda *_, **__: health)
    with pytest.raises(Exit) as ended:
        status(site=tmp_path)
    assert ended.value.exit_code == (state != "ok")
    assert capsys.readouterr().err.splitlines() == [STATE_TEXTS[state], "Mind this."]
