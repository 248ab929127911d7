"""The spec, the recipes, the protocols and the one fold loop."""
