"""Style files that QGIS loads by itself, so that layers open with the units' names and colours."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from minemap.units import Unit


def write_raster_style(path: Path, units: Sequence[Unit]) -> None:
    root = Element("qgis", version="3.22.0")
    renderer = SubElement(
        SubElement(root, "pipe"), "rasterrenderer", type="paletted", band="1", opacity="1"
    )
    palette = SubElement(renderer, "colorPalette")
    for unit in units:
        entry = {"value": str(unit.code), "label": unit.name, "color": unit.colour, "alpha": "255"}
        SubElement(palette, "paletteEntry", entry)
    ElementTree(root).write(path, encoding="utf-8")


def write_polygon_style(path: Path, units: Sequence[Unit]) -> None:
    root = Element("qgis", version="3.22.0")
    renderer = SubElement(root, "renderer-v2", type="categorizedSymbol", attr="unit")
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    for unit in units:
        code = str(unit.code)
        SubElement(categories, "category", value=code, symbol=code, label=unit.name, render="true")
        symbol = SubElement(symbols, "symbol", name=code, type="fill", alpha="0.5")
        fill = SubElement(symbol, "layer", {"class": "SimpleFill"})
        options = SubElement(fill, "Option", type="Map")
        SubElement(options, "Option", name="color", value=unit.colour, type="QString")
    ElementTree(root).write(path, encoding="utf-8")
