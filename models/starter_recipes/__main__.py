import argparse
from pathlib import Path

from models.starter_recipes import buildings, cover, sites
from models.training.recipes import train_network

RECIPES = {"all-1": sites, "building-2": buildings, "cover-2": cover}

parser = argparse.ArgumentParser(description="Train a starter model. After an interruption it goes on where it was.")
parser.add_argument("name", choices=RECIPES)
parser.add_argument("data", type=Path, help="the folder of public data")
parser.add_argument("out", type=Path, help="the model's folder")
given = parser.parse_args()
recipe = RECIPES[given.name]
train_network(
    recipe.network(), recipe.loss(given.data), recipe.CARD, recipe.SCHEDULE, given.out, lambda _share, text: print(text)
)
