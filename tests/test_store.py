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
from sufo_core.review.backups import back_up, backup_gaps, backups
from sufo_core.review.database import StoreError
from sufo_core.review.event import Event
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


@pytest.fixture
def folder(study):
    return study.folder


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


def test_writers_in_several_processes_lose_nothing(folder):
    writers = [start_writer(folder, name, 15) for name in "abc"]
    saved = [line for writer in writers for line in writer.communicate()[0].split()]
    assert len(saved) == 45
    assert sorted(event.event_id for event in VerdictStore(folder).events()) == sorted(saved)


@pytest.mark.drill
def test_a_killed_writer_loses_nothing_that_it_acknowledged(folder, sized):
    rng, saved, kills = random.Random(0), [], sized(6, 200)
    for _ in range(kills):
        writer = start_writer(folder, "a", 10**6)
        writer.stdout.readline()  # From here on, it does nothing but save.
        time.sleep(rng.uniform(0, 0.4))
        writer.kill()
        saved += (writer.stdout.read(), writer.wait())[0].split()
        stored = [event.event_id for event in VerdictStore(folder).events()]
        assert set(saved) <= set(stored)
    assert saved
    assert [event.event_id for event in on_disk(folder / "verdicts.duckdb")] == stored
    assert set(saved) <= {event.event_id for event in on_disk(backups(folder)[-1].path)}
    print(f"{kills} kills: {len(saved)} acknowledged, all among the {len(stored)} stored")


def test_an_event_comes_back_exactly_and_a_retry_stores_it_once(folder):
    event = Event("verdict", "O'Tester", "t", "007", "h", "None", note="'); DROP TABLE events; --é")
    store = VerdictStore(folder)
    store.append(event)
    store.append(event)
    assert store.events() == on_disk(store.path) == [event]


@pytest.mark.drill
def test_a_newer_store_is_refused_untouched(folder):
    store = VerdictStore(folder)
    save(store, 1)
    with duckdb.connect(store.path) as connection:
        # Left in the log, as by a newer SUFO that was killed.
        connection.execute("PRAGMA disable_checkpoint_on_shutdown; UPDATE format SET version = 3")
    stored = {path: path.read_bytes() for path in folder.glob("verdicts.*")}
    assert len(stored) == 2
    for use in (store.events, lambda: save(store, 1), lambda: sufo_core.restore(folder)):
        with pytest.raises(StoreError, match="newer SUFO"):
            use()
    assert {path: path.read_bytes() for path in folder.glob("verdicts.*")} == stored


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


def test_restoring_joins_a_backup_with_what_was_saved_since(folder):
    store = VerdictStore(folder)
    first = save(store, 1)
    older = store.path.read_bytes()
    lost = save(store, 3)
    store.path.write_bytes(older)  # Someone has put an old copy back.
    later = save(store, 1)
    assert store.events() == first + later
    assert sufo_core.restore(folder) == 5
    assert store.events() == first + lost + later
    with pytest.raises(SufoError, match="no readable backup"):
        sufo_core.restore(folder, folder / "absent.duckdb")


@pytest.mark.drill
def test_backups_thin_out_to_a_day_of_hours_and_a_month_of_days(folder):
    (folder / "verdicts.duckdb").write_bytes(b"stand-in")
    start, events = datetime(2030, 1, 1), [Event("skip", "a", "t", "1", "h", "x")] * 40 * 48
    for count in range(40 * 48):
        back_up(folder / "verdicts.duckdb", events[:count], start + timedelta(minutes=30 * count))
    kept = backups(folder)
    assert [backup.hour for backup in kept] == ["23"] * 29 + [f"{hour:02}" for hour in range(24)]
    assert (kept[0].day, kept[-1].events) == ("2030-01-11", 40 * 48 - 1)


def test_a_file_that_another_program_has_open_is_not_taken_for_damaged(folder):
    store = VerdictStore(folder)
    save(store, 1)
    script = (
        f"import duckdb; held = duckdb.connect({str(store.path)!r}); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        for use in (lambda: save(store, 1), lambda: sufo_core.restore(folder)):
            with pytest.raises(StoreError, match="Another program has"):
                use()
        other.communicate(b"\n")


def test_a_backup_with_the_only_copy_of_an_event_is_never_pruned(folder):
    store = VerdictStore(folder)
    first = save(store, 1)
    older = store.path.read_bytes()
    lost = save(store, 2)
    store.path.write_bytes(older)
    later = save(store, 5)  # by which the file again has more events than that backup
    assert backup_gaps(folder, store.events()) == (0, 2)
    sufo_core.restore(folder)
    assert store.events() == first + lost + later
    assert backup_gaps(folder, store.events()) == (0, 0)


def test_an_unreadable_backup_is_named_and_kept(folder, capsys):
    store = VerdictStore(folder)
    save(store, 1)
    damaged = backups(folder)[0].path.with_name(backups(folder)[0].path.name[:22] + "-0.duckdb")
    damaged.write_bytes(b"damaged")
    save(store, 1)
    assert sufo_core.restore(folder) == 2
    assert f"{damaged} cannot be read" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["why?", "a?b=c#d", "[1]*", "it's 100% é", "~", "md:x"])
def test_a_study_works_in_a_folder_of_any_name(folder, name, monkeypatch):
    monkeypatch.chdir(folder.parent)
    store = VerdictStore(moved := folder.rename(name))
    events = save(store, 2)
    store.path.unlink()
    assert sufo_core.restore(moved) == 2
    assert on_disk(store.path) == events
    assert len(backups(moved)) == 1
