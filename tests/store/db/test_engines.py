import pytest
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from minutebook.store.db.engines import engine_for_backup


def test_a_failure_in_a_backup_names_no_title(tmp_path):
    with (
        engine_for_backup(tmp_path / "backup.db").begin() as backup,
        pytest.raises(OperationalError) as failure,
    ):
        backup.execute(text("INSERT INTO missing VALUES (:title)"), {"title": "Cover letter"})
    assert "no such table" in str(failure.value)
    assert "Cover letter" not in str(failure.value)
