"""What the wall paper's four methods score on the composed walls."""

from common import composed, heading, metrics, parser, row

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--tile", type=int, default=128)
    options.add_argument("--epochs", type=int, help="in place of Table 6, which takes hours")
    options.add_argument("--methods", nargs="+", default=["kmeans", "isocluster", "mt", "py"])
    options.add_argument("--walls", nargs="+", default=["simple", "complex"])
    arguments = options.parse_args()
    schedule = {"trainer": {"max_epochs": arguments.epochs}} if arguments.epochs else {}
    heading("wall", "experiment", "pixel accuracy", "tile accuracy", "mean tile F1")
    for wall in arguments.walls:
        site = "toppit" if wall == "simple" else "pickpit"
        for method in arguments.methods:
            name = f"{site}_{method}" if method in ("mt", "py") else f"wall_{method}"
            found = metrics(name, *composed(arguments.data, wall), tile=arguments.tile, **schedule)
            row(wall, name, found["accuracy"], found["tile_accuracy"], found["tile_f1"])
