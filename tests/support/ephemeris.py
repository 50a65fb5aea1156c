"""Prints solar positions from PyEphem, an independent ephemeris, as reference values for sun_test.c.

Each line has: seconds since 1970, latitude, longitude, azimuth, apparent elevation.
"""

import math
import random

import ephem

UNIX_EPOCH = ephem.Date("1970/1/1")
MIN_TIMESTAMP, MAX_TIMESTAMP = -631152000, 4133980800  # the start of 1950 and the end of 2100

random.seed(1)
observer = ephem.Observer()
for _ in range(20000):
    timestamp = random.randrange(MIN_TIMESTAMP, MAX_TIMESTAMP)
    latitude = random.choice([90, -90] + 8 * [random.uniform(-90, 90)])
    longitude = random.choice([180, -180] + 8 * [random.uniform(-180, 180)])
    observer.date = UNIX_EPOCH + timestamp / 86400
    observer.lat, observer.lon = math.radians(latitude), math.radians(longitude)
    sun = ephem.Sun(observer)
    print(timestamp, latitude, longitude, math.degrees(sun.az), math.degrees(sun.alt))
