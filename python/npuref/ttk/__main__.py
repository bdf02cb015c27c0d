"""Prints the path to give to TTK's --plugin."""

from npuref.ttk import PLUGIN

print(PLUGIN)
