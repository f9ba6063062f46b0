"""How the starter models were trained from the public data: `python -m models.starter_recipes NAME DATA OUT`."""
