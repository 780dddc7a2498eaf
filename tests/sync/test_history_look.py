import pytest

from minutebook.sync import history_look
from minutebook.sync.history_look import Look


def test_a_started_look_gives_the_same_times_without_looking_in_this_process(tmp_path, monkeypatch):
    folder = tmp_path / "Größe und mehr"
    for name in ("-1a2b", "with spaces"):
        (folder / name).mkdir(parents=True)
        (folder / name / "entries.json").write_text("{}")
    (folder / "empty").mkdir()
    expected = Look(folder).result()
    assert expected.keys() == {"-1a2b", "with spaces"}

    monkeypatch.delattr(history_look, "change_times")
    look = Look(folder)
    look.start()
    assert look.result() == expected


def test_a_started_look_that_fails_raises_the_cause(tmp_path):
    look = Look(tmp_path / "gone")
    look.start()
    with pytest.raises(FileNotFoundError):
        look.result()
