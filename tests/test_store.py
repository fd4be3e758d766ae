"""The verdict file: kills, damage, backups and other versions."""

import random
import subprocess
import sys
import time
from datetime import datetime, timedelta

import duckdb
import pytest

import sufo_core
from sufo_core import SufoError
from sufo_core.review import database
from sufo_core.review.backups import back_up, backups
from sufo_core.review.database import StoreError
from sufo_core.review.event import Event
from sufo_core.review.restore import restore_verdicts
from sufo_core.review.store import VerdictStore

WRITER = """
import sys
from pathlib import Path
from sufo_core.review.event import Event
from sufo_core.review.store import VerdictStore
print(flush=True)
for index in range(int(sys.argv[3])):
    event = Event("skip", sys.argv[2], "task", str(index), "hash", "label")
    VerdictStore(Path(sys.argv[1])).append(event)
    print(event.event_id, flush=True)
"""


def start_writer(folder, name, count):
    command = [sys.executable, "-c", WRITER, folder, name, str(count)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def save(store, count):
    events = [Event("skip", "a", "t", str(index), "h", "x") for index in range(count)]
    for event in events:
        store.append(event)
    return events


def on_disk(path):
    """Read afresh, past what this process remembers."""
    with database.connect(path) as opened:
        return opened.read()


def test_writers_in_several_processes_lose_nothing(tmp_path):
    writers = [start_writer(tmp_path, name, 15) for name in "abc"]
    saved = [line for writer in writers for line in writer.communicate()[0].split()]
    assert len(saved) == 45
    assert sorted(event.event_id for event in VerdictStore(tmp_path).events()) == sorted(saved)


@pytest.mark.drill
def test_a_killed_writer_loses_nothing_that_it_acknowledged(tmp_path, sized):
    rng, saved, kills = random.Random(0), [], sized(6, 200)
    for _ in range(kills):
        writer = start_writer(tmp_path, "a", 10**6)
        writer.stdout.readline()  # From here on, it does nothing but save.
        time.sleep(rng.uniform(0, 0.4))
        writer.kill()
        saved += (writer.stdout.read(), writer.wait())[0].split()
        stored = [event.event_id for event in VerdictStore(tmp_path).events()]
        assert set(saved) <= set(stored)
    assert saved
    assert [event.event_id for event in on_disk(tmp_path / "verdicts.duckdb")] == stored
    assert set(saved) <= {event.event_id for event in on_disk(backups(tmp_path)[-1].path)}
    print(f"{kills} kills: {len(saved)} acknowledged, all among the {len(stored)} stored")


def test_an_event_comes_back_exactly_and_a_retry_stores_it_once(tmp_path):
    event = Event("verdict", "O'Tester", "t", "007", "h", "None", note="'); DROP TABLE events; --é")
    store = VerdictStore(tmp_path)
    store.append(event)
    store.append(event)
    assert store.events() == on_disk(store.path) == [event]


@pytest.mark.drill
def test_a_newer_store_is_refused_untouched(tmp_path):
    store = VerdictStore(tmp_path)
    save(store, 1)
    with duckdb.connect(store.path) as connection:
        # Left in the log, as by a newer SUFO that was killed.
        connection.execute("PRAGMA disable_checkpoint_on_shutdown; UPDATE format SET version = 2")
    stored = {path: path.read_bytes() for path in tmp_path.glob("verdicts.*")}
    assert len(stored) == 2
    for use in (store.events, lambda: save(store, 1), lambda: restore_verdicts(tmp_path, None)):
        with pytest.raises(StoreError, match="newer SUFO"):
            use()
    assert {path: path.read_bytes() for path in tmp_path.glob("verdicts.*")} == stored


@pytest.mark.drill
@pytest.mark.parametrize("harm", ["deleted", "emptied", "cut short", "overwritten"])
def test_a_lost_file_is_noticed_and_restored_whole(study, harm, sized):
    store = VerdictStore(study.folder)
    events = save(store, sized(3, 100))
    whole = store.path.read_bytes()
    store.path.unlink()
    if harm != "deleted":
        left = {"emptied": b"", "cut short": whole[:20_000], "overwritten": whole[::-1]}[harm]
        store.path.write_bytes(left)
    for use in (store.events, lambda: save(store, 1)):
        with pytest.raises(StoreError, match="sufo restore"):
            use()
    assert sufo_core.restore(study.folder) == len(events)
    assert [*events, *save(store, 1)] == on_disk(store.path)
    assert len(list(study.folder.glob("replaced-*.duckdb"))) == (harm != "deleted")


def test_restoring_joins_a_backup_with_what_was_saved_since(tmp_path):
    store = VerdictStore(tmp_path)
    first = save(store, 1)
    older = store.path.read_bytes()
    lost = save(store, 3)
    store.path.write_bytes(older)  # Someone has put an old copy back.
    later = save(store, 1)
    assert store.events() == first + later
    assert restore_verdicts(tmp_path, None) == 5
    assert store.events() == first + lost + later
    with pytest.raises(SufoError, match="no readable backup"):
        restore_verdicts(tmp_path, tmp_path / "absent.duckdb")


@pytest.mark.drill
def test_backups_thin_out_to_a_day_of_hours_and_a_month_of_days(tmp_path):
    (tmp_path / "verdicts.duckdb").write_bytes(b"stand-in")
    start = datetime(2030, 1, 1)
    for count in range(40 * 48):
        back_up(tmp_path / "verdicts.duckdb", count, start + timedelta(minutes=30 * count))
    kept = backups(tmp_path)
    assert [backup.hour for backup in kept] == ["23"] * 29 + [f"{hour:02}" for hour in range(24)]
    assert (kept[0].day, kept[-1].events) == ("2030-01-11", 40 * 48 - 1)


def test_a_file_that_another_program_has_open_is_not_taken_for_damaged(tmp_path):
    store = VerdictStore(tmp_path)
    save(store, 1)
    script = (
        f"import duckdb; held = duckdb.connect({str(store.path)!r}); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        for use in (lambda: save(store, 1), lambda: restore_verdicts(tmp_path, None)):
            with pytest.raises(StoreError, match="Another program has"):
                use()
        other.communicate(b"\n")
