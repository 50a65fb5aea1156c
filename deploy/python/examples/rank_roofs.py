"""Prints the roofs of a model as CSV, ranked by the solar irradiation that they get in a year, in kWh/m².

Usage: rank_roofs.py MODEL WEATHER.epw
"""

import csv
import sys
import tempfile

import shadecast

if len(sys.argv) != 3:
    sys.exit(__doc__)
model, weather_path = sys.argv[1:]

# A data directory of its own keeps the uploaded weather out of the user's.
with tempfile.TemporaryDirectory() as data, shadecast.serve(model, options=["--data", data]) as client:
    weather = client.upload_weather(weather_path)
    buildings = client.list_objects(class_="building") or client.list_objects(class_="other")  # a plain mesh's class
    ids = [building["id"] for building in buildings]
    roofs = client.evaluate_objects(ids, metrics=["irradiation"], weather=weather, surfaces="roofs")

# The apostrophe keeps a spreadsheet from running an id as a formula.
writer = csv.writer(sys.stdout)
writer.writerow(["id", "area_m2", "kwh_per_m2", "kwh"])
for roof in sorted((roof for roof in roofs if roof["area"]), key=lambda roof: -float(roof["irradiation"])):
    label = "'" * roof["id"].startswith(tuple("=+-@\t\r")) + roof["id"]
    writer.writerow([label, round(roof["area"], 1), round(roof["irradiation"]), round(roof["irradiation_kwh"])])
