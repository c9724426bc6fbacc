"""Positions as RTKLIB, GoPro, PX4 and ROS write them, and files that hold no table."""

import gzip
import io
import wave

import numpy as np
import pytest
from scipy.io import savemat

from semcom.errors import InputError
from semcom.io.tables import read_table
from semcom.positions import files

LON = [9 + n * 0.000126828 for n in range(5)]  # 10 m apart
RTKLIB = (
    "% program   : RTKPOST ver.2.4.3\n%\n%  GPST   latitude(deg) longitude(deg)  height(m)   Q  ns   sdn(m)"
)
#: A header, and a row with its second and its longitude.
TABLES = {
    "rtklib": (RTKLIB, "2024/05/01 10:00:0{n}.000   45.000000000    {lon}   121.5000   1  12   0.0040"),
    "rtklib-week": (RTKLIB, "2312 29520{n}.000   45.000000000    {lon}   121.5000   5  12   0.0040"),
    "rtklib-comma": (
        "%  UTC   , latitude(deg), longitude(deg), height(m), Q, ns",
        "2024/05/01 10:00:0{n}.000,  45.0,   {lon},  121.5000,1, 12",
    ),
    "gopro": (
        "cts,date,GPS (Lat.) [deg],GPS (Long.) [deg],GPS (Alt.) [m],fix",
        "{n}000.0,2024-05-01T10:00:0{n}.000Z,45.0,{lon},121.5,3",
    ),
    "rostopic": (
        "%time,field.header.stamp,field.status.status,field.latitude,field.longitude",
        "171455760{n}000100000,171455760{n}000000000,0,45.0,{lon}",
    ),
    "plotjuggler": ("__time,/gps/fix/latitude,/gps/fix/longitude", "171455760{n}.5,45.0,{lon}"),
    "stamp": (
        "msg.header.stamp.sec,msg.header.stamp.nanosec,msg.latitude,msg.longitude",
        "7{n},250000000,45.0,{lon}",
    ),
    "odometry": (
        "Time,pose.pose.position.x,pose.pose.position.y,pose.pose.orientation.x,twist.twist.linear.x",
        "{n}.5,{n}0.0,0.0,0.1,10.0",
    ),
    "mavlink": ("time_boot_ms,lat,lon", "60{n}000,45.0,{lon}"),
    "px4": ("timestamp (us),latitude_deg,longitude_deg,fix_type", "60{n}000000,45.0,{lon},3"),
}


@pytest.fixture
def read(tmp_path):
    def read(header, row, warn=lambda text: None, marks=("",) * 5):
        rows = [row.format(n=n, lon=f"{lon:.9f}") + marks[n] for n, lon in enumerate(LON)]
        (tmp_path / "log").write_text("\n".join([header, *rows, ""]))
        return files.read(tmp_path / "log", (45, 9), 20, 3, warn)

    return read


@pytest.mark.parametrize("name", TABLES)
def test_a_loggers_table_gives_its_times_and_places(read, name):
    found = [(fix.time_s, *fix.position_m[:2]) for fix in read(*TABLES[name])]
    assert np.array(found) == pytest.approx(np.arange(5)[:, None] * [1, 10, 0], abs=0.01)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("fix", 3, 0),
        ("fix_type", 3, 1),
        ("/fix/status/status", 0, -1),
        ("status", "A", "V"),
        ("Fix", "3D", "No Fix"),
    ],
)
def test_a_row_marked_as_no_fix_is_left_out_and_counted(read, name, good, bad):
    notes, marks = [], [f",{bad if n == 2 else good}" for n in range(5)]
    fixes = read(f"time,lat,lon,{name}", "{n},45.0,{lon}", notes.append, marks)
    assert [fix.time_s for fix in fixes] == [0, 1, 3, 4] and "no fix, from line 4" in notes[0]


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("timestamp,lat,lon", "60{n}000000,45.0,{lon}", "which unit"),
        ("timestamp,lat,lon", "160{n}000000,45.0,{lon}", "which unit"),
        ("time,lat,lon", "60{n}00,45.0,{lon}", "which unit"),
        ("Zeit,lat,lon", "10:00:0{n},45.0,{lon}", "`Zeit` holds times"),
        ("iTOW,lat,lon", "29520{n}000,45.0,{lon}", "`iTOW` seems to count time"),
        ("cts,lat,lon", "{n}000,45.0,{lon}", "`cts` seems to count time"),
        ("rosbagTimestamp,lat,lon", "171455760{n}000000000,45.0,{lon}", "seems to count time"),
        ("Zeit (ms),lat,lon", "{n}000,45.0,{lon}", "seems to count time"),
        ("%  GPST  x-ecef(m) y-ecef(m) z-ecef(m) Q ns", "2312 {n} 1 2 3 1 9", "RTKLIB solution in x-ecef"),
    ],
)
def test_what_could_be_misread_is_refused(read, header, row, cause):
    with pytest.raises(InputError, match=cause):
        read(header, row)


def test_tracks_at_one_time_in_two_zones_are_two_users(tmp_path):
    point = '<trkpt lat="45" lon="9.000{n}"><time>2024-05-01T{hour}:00:0{n}{zone}</time></trkpt>'
    tracks = [
        "<trk><trkseg>"
        + "".join(point.format(n=n, hour=hour, zone=zone) for n in range(3))
        + "</trkseg></trk>"
        for hour, zone in ((10, "Z"), (12, "+02:00"))
    ]
    (tmp_path / "two.gpx").write_text(f"<gpx>{''.join(tracks)}</gpx>")
    fixes = files.read(tmp_path / "two.gpx", (45, 9), 20, 3, print)
    assert sorted(fix[:2] for fix in fixes) == [(time_s, user) for time_s in range(3) for user in (0, 1)]


def save_wav(file):
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(range(200)))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        (".npz", lambda file: np.savez(file, rows=np.ones(4))),
        (".npy", lambda file: np.save(file, np.ones(4))),
        (".mat", lambda file: savemat(file, {"rows": np.ones(4)})),
        ("WAV", save_wav),
        ("gzip", lambda file: file.write(gzip.compress(b"gap\n1\n"))),
    ],
)
def test_a_binary_format_is_refused_by_its_name(name, save):
    save(file := io.BytesIO())
    with pytest.raises(InputError, match=f"is an? .*{name}"):
        read_table("rows", data=file.getvalue())


def test_text_that_begins_like_a_binary_format_is_a_table():
    assert read_table("rows", data=b"PAR1,PAR2\n1,2\n").names == ["PAR1", "PAR2"]
