import argparse
from pathlib import Path

from models.starter_recipes import buildings, context, cover, sites
from models.training.recipes import train_network

RECIPES = {"all-1": sites, "building-2": buildings, "cover-2": cover}

parser = argparse.ArgumentParser(description="Train a starter model. After an interruption it goes on where it was.")
parser.add_argument("name", choices=[*RECIPES, "context"])
parser.add_argument("data", type=Path, help="the folder of public data")
parser.add_argument("out", type=Path, help="the model's folder")
given = parser.parse_args()
if given.name == "context":
    context.train(given.data, given.out)
else:
    recipe = RECIPES[given.name]
    loss = recipe.loss(given.data)
    train_network(recipe.network(), loss, recipe.CARD, recipe.SCHEDULE, given.out, lambda _share, text: print(text))
